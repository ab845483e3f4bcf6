#pragma once

// Whether trouble in a log can have anything to do with the recordings that were given with it.

#include <string>
#include <vector>

#include "analyzer/logs/problem.h"
#include "analyzer/logs/run_clock.h"

namespace hindsight::logs {

struct Episode;

struct Standing {
  Relation relation = Relation::open;
  std::string why;          // Ends a sentence, as "73.0 min before the recording began" does.
  int64_t distance_ns = 0;  // From the nearest recording.
};

// `clocks` are those of `origins`.
Standing standing_of(const Episode& episode, const std::vector<Origin>& origins,
                     const std::vector<RunClock>& clocks);

// One of an episode's times, with a date if it has only an uptime and its bundle read the machine's clocks.
LogTime dated(LogTime time, const Episode& episode, const RunClock& log);

}  // namespace hindsight::logs
