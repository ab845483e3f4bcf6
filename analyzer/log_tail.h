#pragma once

#include <string>
#include <vector>

#include "analyzer/document.h"
#include "analyzer/filter.h"
#include "analyzer/origins.h"

namespace hindsight {

struct LogLine {
  uint32_t origin = 0;
  int64_t time = 0;
  std::string source;
  std::string text;
};

// Keeps each origin's last log lines, of those that the filter accepts.
class LogTailSink final : public Sink {
 public:
  explicit LogTailSink(size_t most_lines, Filter filter = {})
      : most_lines_(most_lines), filter_(std::move(filter)) {}

  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // By origin, oldest first.
  std::vector<LogLine> finish();

 private:
  size_t most_lines_;
  Filter filter_;
  std::vector<std::vector<LogLine>> tails_;
};

// The table refers to its arguments, which must outlive it.
Table log_table(const std::vector<LogLine>& lines, const std::vector<Origin>& origins);

}  // namespace hindsight
