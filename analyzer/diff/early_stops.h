#pragma once

// A trace does not say how its program ended, but its steps can show that it stopped early.

#include "analyzer/diff/side.h"

namespace hindsight::diff {

// A sentence for each side with a run that did, as far as the other runs and ranks tell. Otherwise empty.
Both<std::string> early_stops(const Both<Side>& sides);

// Where a whole side is shorter, which it may have been meant to be. Otherwise empty.
std::string shorter_side(const Both<Side>& sides);

}  // namespace hindsight::diff
