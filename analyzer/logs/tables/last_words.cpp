// A process's last words. This table comes last, so that a rule for what they say goes first.

#include "analyzer/logs/log_rule.h"

namespace hindsight::logs {

std::vector<LogRule> last_word_rules() {
  return {
      {.id = "python-frame", .signs = {{"\", line ", R"(File "[^"]*", line \d+(?:, in \S+)?\s*$)"}}},
      // The scan follows tracebacks itself, and needs the keywords to be shown their lines. The pattern
      // serves `logs --severity`.
      {.id = "python-exception",
       .signs = {{"Error: |Exception|AssertionError|NotImplementedError|MemoryError|Traceback (most recent|"
                  "--- Logging error",
                  R"(\b(?-i:[A-Z]\w*Error|\w*Exception)(?::|$))"}},
       .title = "Python raised {key}",
       .severity = hind::Note::WARNING,
       .advice = "Read the traceback above that line. If the program's output stops there, it died of this."},
      {.id = "process-aborted",
       .signs = {{"Fatal Python error: ", R"(Fatal Python error: (?P<how>\w+(?: [a-z]+)?))"},
                 {"terminate called ",
                  R"(terminate called (?:after throwing an instance of '(?P<how>[\w:]+)|without))"}},
       .title = "A process said that it was crashing[ ({how*})]",
       .severity = hind::Note::WARNING,
       .advice =
           "Read the lines around that one. With `set -eo pipefail`, a script's status shows such a crash."},
  };
}

}  // namespace hindsight::logs
