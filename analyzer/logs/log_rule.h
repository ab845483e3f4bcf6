#pragma once

// The rules for log lines are data, in tables/. docs/logs.md says how to add one.

#include <span>
#include <string_view>
#include <vector>

#include "analyzer/logs/problem.h"

namespace hindsight::logs {

// A way to know a line. Letter case never matters.
struct Sign {
  // Plain text of at least six bytes, separated by |. Only lines with one of them are looked at, so each
  // should be rare.
  std::string_view keywords;

  // An RE2 expression that the line must also hold. Its named groups become fields. These have a meaning:
  // `gpu` is a PCI address; a change of `key` starts another problem; `rank` keeps all its values.
  std::string_view pattern;

  std::string_view unless;
};

// In texts, {field} is a field's first value and {field*} lists its values. A part in [brackets] is left out
// if a field in it is missing. Lists of rules are ids separated by spaces.
struct LogRule {
  std::string_view id;
  std::vector<Sign> signs;

  // A rule without a title is a clue, which only other rules speak of. A line can be several clues, but shows
  // only the first problem that it matches.
  std::string_view title;
  hind::Note::Severity severity = hind::Note::ERROR;
  Culprit culprit = Culprit::unknown;
  Confidence confidence = Confidence::likely;
  std::string_view evidence;
  std::string_view advice;

  std::string_view explains;  // Problems that follow from this one, if they are near it in time.
  bool lasts = false;         // It explains them for the rest of the boot.
  std::string_view clues;     // Clues whose evidence and fields are added, if they were seen.
  std::string_view fixed_by;  // A clue that, seen later, shows the problem to be gone.
  std::string_view takes;     // A clue on a line just before, whose fields it takes.
  std::string_view adds_to;   // For a clue: the problem on a line just before, which takes its fields.
};

// All the tables, in order.
std::span<const LogRule> log_rules();
const LogRule& log_rule(std::string_view id);

bool lists(std::string_view ids, std::string_view id);

std::vector<LogRule> fault_rules();      // tables/faults.cpp
std::vector<LogRule> machine_rules();    // tables/machine.cpp
std::vector<LogRule> tool_rules();       // tables/tools.cpp
std::vector<LogRule> nccl_rules();       // tables/nccl.cpp
std::vector<LogRule> cuda_rules();       // tables/cuda.cpp
std::vector<LogRule> last_word_rules();  // tables/last_words.cpp

}  // namespace hindsight::logs
