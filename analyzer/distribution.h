#pragma once

#include <cstdint>
#include <span>

namespace hindsight {

// Exact statistics of a set of durations. With a count of 0 the rest means nothing.
struct Distribution {
  int64_t count = 0;
  int64_t total = 0;  // Saturates at 292 years.
  int64_t min = 0;
  int64_t max = 0;
  double median = 0;  // Quantiles interpolate linearly between neighbours.
  double p95 = 0;
  double squared_deviations = 0;

  double mean() const { return static_cast<double>(total) / static_cast<double>(count); }
};

// Durations are held in 4 bytes each, in any number of slices. Those that do not fit, from about
// 4.3 seconds up, are given apart and get sorted. The time is linear in the short ones.
Distribution distribution_of(std::span<const std::span<const uint32_t>> short_ones,
                             std::span<int64_t> long_ones);

inline int64_t saturating_sum(int64_t left, int64_t right) {
  int64_t sum = 0;
  return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

}  // namespace hindsight
