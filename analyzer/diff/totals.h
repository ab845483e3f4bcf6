#pragma once

// A profiler's summary in a diff. It knows only how often each name ran and for how long, so whatever it is
// compared with is reduced to the same.

#include <span>

#include "analyzer/diff/recording.h"
#include "formats/totals.h"

namespace hindsight::diff {

// Gives a recording that has no events the totals of its origin.
void fill_with_totals(const std::vector<Total>& totals, Recording& recording);

inline bool is_only_totals(const Recording& recording) {
  return recording.setting("content") == kTotalsContent;
}

struct ReducedSides {
  Both<std::vector<Recording>> recordings;
  std::vector<std::string> notes;
};

ReducedSides reduced_to_totals(const Both<std::span<const Recording>>& sides);

}  // namespace hindsight::diff
