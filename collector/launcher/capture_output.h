#pragma once

#include <optional>

#include "formats/hind/writer.h"

namespace hindsight::launcher {

// The file being recorded to. An existing file is untouched, and a new one is removed again, unless
// something is written. After a failed write it says so once and discards the rest, so that the
// program runs on.
class CaptureOutput {
 public:
  CaptureOutput(const std::string& path, bool replace);
  CaptureOutput(const CaptureOutput&) = delete;
  ~CaptureOutput();

  void write(const Batch& batch);
  void close();

  // What was written and what was lost, for the user.
  std::string summary() const;

 private:
  template <class Write>
  void attempt(Write write);

  bool created_ = true;
  File file_;
  std::optional<CaptureWriter> writer_;
  bool failed_ = false;
  size_t gaps_ = 0;
  std::string first_gap_;
};

}  // namespace hindsight::launcher
