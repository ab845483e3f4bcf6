#pragma once

#include <string>
#include <vector>

#include "formats/sink.h"

namespace hindsight {

struct LogLine {
  uint32_t origin = 0;
  int64_t time = 0;
  std::string source;
  std::string text;
};

// Keeps each origin's last log lines.
class LogTailSink final : public Sink {
 public:
  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // By origin, oldest first.
  const std::vector<std::vector<LogLine>>& tails() const { return tails_; }

 private:
  std::vector<std::vector<LogLine>> tails_;
};

}  // namespace hindsight
