#pragma once

#include <string>
#include <vector>

#include "formats/file.h"

namespace hindsight::launcher {

// Replaces %h with the host, %r with the rank (0 outside a job), %p with the launcher's pid and %% with %.
std::string expand_name(const std::string& pattern);

struct Series {
  std::vector<std::string> names;    // They sort in the order in which they are run.
  std::vector<std::string> earlier;  // Captures of an earlier series, apart from one with the first name.
};

// Makes the folder and names `count` captures in it. Throws Error if an earlier series must not be replaced.
Series plan_series(const std::string& folder, int count, bool replace);

struct ClaimedFile {
  File file;
  bool created;
};

// Opens and locks a capture for appending, without changing an existing one. Throws Error if it must not be
// replaced, or belongs to another rank or another live recording.
ClaimedFile claim_output(const std::string& path, bool replace);

}  // namespace hindsight::launcher
