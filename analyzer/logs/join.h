#pragma once

// Puts logs on the clock of a recording.

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "analyzer/logs/problem.h"
#include "analyzer/origins.h"

namespace hindsight {

// A GPU fault that happened during a recording.
struct GpuIncident {
  size_t origin = 0;           // The recording.
  int64_t time = 0;            // On its clock.
  int64_t uncertainty_ns = 0;  // To either side.
  int64_t pid = kMissing;      // The recording's process, if the driver named one.
  int64_t ordinal = kMissing;  // As that process, or else the recording's first, knows the GPU.
  std::string uuid;            // Of the GPU, if the recording has it.
  std::string problem_id;      // Such as "xid-31".
  std::string text;            // Such as "Xid 31 on GPU 2".
  std::vector<std::string> assumptions;
};

// Why a GPU fault in a log is on no recording's clock.
struct Unjoined {
  std::string problem_id;
  std::string text;
  bool is_elsewhere = false;  // It is known not to be of the run, and does not merely lack a time.

  auto operator<=>(const Unjoined&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

namespace logs {

struct Episode;
class RunClock;

// Whether it is of a kind that is placed among a recording's kernels.
bool is_gpu_fault(const Episode& episode);

// Whether its first or last line can be put on the recording's clock. `log` is the clock of its own input.
bool is_during(const Episode& episode, const RunClock& log, const Origin& recording, const RunClock& clock);

void join_to_recordings(const std::deque<Episode>& episodes, const std::vector<Origin>& origins,
                        std::vector<GpuIncident>& joined, std::set<Unjoined>& not_joined);

}  // namespace logs
}  // namespace hindsight
