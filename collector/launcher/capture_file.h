#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "formats/hind/writer.h"

namespace hindsight::launcher {

// A capture that grows by whole segments: a write that fails is taken back, and can be tried again.
class CaptureFile {
 public:
  // A new capture. The file's old contents go with the first `append`.
  CaptureFile(File file, std::string spool);

  // A capture that ends with a whole segment.
  CaptureFile(File file, const CaptureWriter::Position& position);

  // The snapshot is written only if it differs from the last. Throws Error.
  void append(const EncodedSegment& segment, const EncodedSegment& snapshot);
  void close();

  const std::shared_ptr<File>& file() const { return file_; }
  bool untouched() const { return !touched_; }
  uint64_t bytes() const { return bytes_; }
  uint64_t events() const { return writer_ ? writer_->events_written() : 0; }

 private:
  template <class Write>
  void write_or_take_back(Write write);

  std::shared_ptr<File> file_;
  std::string spool_;
  std::optional<CaptureWriter> writer_;
  bool touched_ = false;
  uint64_t bytes_ = 0;
  std::string last_snapshot_;
};

// The hidden file beside a capture that --keep-last fills to replace it with.
std::filesystem::path successor_of(const std::filesystem::path& capture);

}  // namespace hindsight::launcher
