// Python's tracebacks. This table comes last, so that a rule for what an exception says goes first.

#include "analyzer/logs/log_rule.h"

namespace hindsight::logs {

std::vector<LogRule> python_rules() {
  return {
      {.id = "python-frame", .signs = {{"\", line ", R"(File "[^"]*", line \d+(?:, in \S+)?\s*$)"}}},
      // It counts only where it ends a traceback. The last keyword lets the scan see one begin.
      {.id = "python-exception",
       .signs = {{"Error: |Exception|AssertionError|NotImplementedError|MemoryError|Traceback (most recent",
                  R"(\b(?P<key>(?-i:[A-Z]\w*Error|\w*Exception))(?::|$))",
                  R"(ChildFailedError|SignalException|Dist\w+Error|nccl|gloo)"}},
       .title = "Python raised {key}",
       .severity = hind::Note::WARNING,
       .advice = "Read the traceback above that line. If the program's output stops there, it died of this."},
  };
}

}  // namespace hindsight::logs
