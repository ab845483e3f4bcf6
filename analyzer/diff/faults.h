#pragma once

// What shows that a recording is no sound run. Each fault completes a sentence that begins "a run that".

#include <map>

#include "analyzer/logs/scan.h"
#include "analyzer/timeline/timeline.h"

namespace hindsight::diff {

std::vector<std::string> faults_of(const Timeline& timeline);

// The first in each origin's own output. A script or a pipe can hide a failure from the exit status.
std::map<uint32_t, std::string> printed_faults(const logs::Scan& scan);

// Whether the program's ending is known, but not that of the process which did the work.
bool works_in_child(const Timeline& timeline);

}  // namespace hindsight::diff
