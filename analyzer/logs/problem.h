#pragma once

// What a diagnosis gives, whether from log lines or from a machine's state.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "formats/definitions.h"

namespace hindsight {

enum class Culprit { unknown, program, driver, setup, hardware };
enum class Confidence { possible, likely, certain };

enum class Period {
  unknown,  // The log does not say which boot was the last.
  current,  // In the state at capture, or in the last boot.
  history,  // Only in earlier boots.
  fixed,    // Later evidence shows that it is gone.
};

// To the recordings that were given with a log, from the closest to the furthest.
enum class Relation {
  open,     // It is from the run, or nothing says that it is not.
  lasting,  // It is from before, but such a fault stays until it is mended.
  outside,
};

struct Citation {
  std::string file;         // As `cited_file` gives it.
  int64_t line = kMissing;  // Counting from 1.
  std::string text;
  bool is_effect = false;  // It shows what followed from the problem.
};

// Such as "logs.tar/node1/dmesg.txt", for a member of an archive or bundle.
inline std::string cited_file(const std::string& input, std::string_view member) {
  return member.empty() ? input : input + (member.starts_with('/') ? "" : "/") + std::string(member);
}

// One kind of trouble, with all its repeats and consequences.
struct Problem {
  // The kind, such as "xid-79" or "row-remap-pending". It is the finding's id and holds nothing particular to
  // a machine, so two machines' problems are matched by it.
  std::string id;
  hind::Note::Severity severity = hind::Note::WARNING;
  std::string title;
  std::vector<std::string> gpus;  // PCI addresses such as "0000:3b:00", or else ordinals.
  Culprit culprit = Culprit::unknown;
  Confidence confidence = Confidence::possible;
  Period period = Period::unknown;
  Relation relation = Relation::open;
  int64_t incidents = 1;
  std::vector<std::string> evidence;  // Sentences. The culprit, period and citations are added when shown.
  std::vector<Citation> citations;
  std::string advice;
  bool recorded = false;  // It is in a recording's own lines, so the recorder may have noted it too.
};

struct Diagnosis {
  std::vector<Problem> problems;  // The most severe first, and a cause ahead of what followed it.

  // The `source` of every log and document that was read, such as "kernel" or "nvidia-smi".
  std::set<std::string> sources;
};

}  // namespace hindsight
