#pragma once

// Whether two sides can be compared, in sentences.

#include "analyzer/diff/changes.h"
#include "analyzer/diff/circumstances.h"

namespace hindsight::diff {

using Reasons = std::vector<std::string>;

// Whether a run of that side failed, lost data or stopped early.
bool has_dead_run(const Both<Side>& sides, int side);

// Why they cannot, whatever they measured: a bad ending, lost data, other hardware or another collector mode.
Reasons obstacles(const Both<Side>& sides, const std::vector<SettingChange>& settings);

// Whether both sides mark their steps with the same range, so that a step is a step whatever it holds.
bool steps_are_marked_alike(const Both<Side>& sides);

// How the steps, or the runs, hold different amounts of work. Empty if they hold the same.
std::string unequal_work(const Both<Side>& sides, Measure measure, const Both<const Profile*>& profiles,
                         const std::vector<Change>& changes, double noise_floor);

// What to keep in mind, and what the inputs leave unknown.
Reasons caveats(const Both<Side>& sides, Measure measure);

}  // namespace hindsight::diff
