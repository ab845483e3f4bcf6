#include "analyzer/distribution.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace hindsight {
namespace {

using Slices = std::span<const std::span<const uint32_t>>;

// Finds values by rank without sorting: a histogram says which bucket holds a rank, and only that
// bucket's values are examined. Buckets are logarithmic, so an outlier does not crowd the rest into one.
class RankFinder {
 public:
  RankFinder(Slices slices, size_t count, uint32_t min, uint32_t max)
      : slices_(slices), lowest_key_(key_of(min)) {
    const int bucket_bits = std::clamp(static_cast<int>(std::bit_width(count)) - 2, 1, kMostBucketBits);
    const uint32_t key_range = key_of(max) - lowest_key_;
    shift_ = std::max(static_cast<int>(std::bit_width(key_range)) - bucket_bits, 0);
    sizes_.assign((key_range >> shift_) + 1, 0);
    for (const auto slice : slices) {
      for (const uint32_t value : slice) ++sizes_[bucket_of(value)];
    }
  }

  // The values at `rank` and at `next_rank`, which is the same or one higher.
  std::pair<uint32_t, uint32_t> neighbours(size_t rank, size_t next_rank) {
    uint32_t first = 0;
    size_t before = 0;
    while (before + sizes_[first] <= rank) before += sizes_[first++];
    uint32_t last = first;
    size_t held = sizes_[first];
    while (before + held <= next_rank) held += sizes_[++last];

    candidates_.resize(held + 1);
    uint32_t* out = candidates_.data();
    for (const auto slice : slices_) {
      for (const uint32_t value : slice) {
        *out = value;
        out += bucket_of(value) - first <= last - first ? 1 : 0;
      }
    }
    uint32_t* const nth = candidates_.data() + (rank - before);
    std::nth_element(candidates_.data(), nth, out);
    return {*nth, next_rank == rank ? *nth : *std::min_element(nth + 1, out)};
  }

 private:
  static constexpr int kMostBucketBits = 12;

  // A float's bits rise with its logarithm. Halving keeps the conversion signed, which is quicker.
  static uint32_t key_of(uint32_t value) {
    return std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(value >> 1 | 1)));
  }
  uint32_t bucket_of(uint32_t value) const { return (key_of(value) - lowest_key_) >> shift_; }

  Slices slices_;
  uint32_t lowest_key_;
  int shift_ = 0;
  static thread_local std::vector<size_t> sizes_;
  static thread_local std::vector<uint32_t> candidates_;
};

thread_local std::vector<size_t> RankFinder::sizes_;
thread_local std::vector<uint32_t> RankFinder::candidates_;

double squared_deviations(Slices short_ones, std::span<const int64_t> long_ones, double mean) {
  // Separate sums let the additions overlap.
  std::array<double, 4> sums{};
  const auto square = [&](auto value) {
    return (static_cast<double>(value) - mean) * (static_cast<double>(value) - mean);
  };
  for (const auto slice : short_ones) {
    size_t at = 0;
    for (; at + sums.size() <= slice.size(); at += sums.size()) {
      for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += square(slice[at + lane]);
    }
    for (; at < slice.size(); ++at) sums[0] += square(slice[at]);
  }
  for (const int64_t value : long_ones) sums[0] += square(value);
  return sums[0] + sums[1] + sums[2] + sums[3];
}

}  // namespace

Distribution distribution_of(Slices short_ones, std::span<int64_t> long_ones) {
  Distribution result;
  size_t short_count = 0;
  uint32_t short_min = UINT32_MAX;
  uint32_t short_max = 0;
  for (const auto slice : short_ones) {
    int64_t sum = 0;
    for (const uint32_t value : slice) {
      sum += value;
      short_min = std::min(short_min, value);
      short_max = std::max(short_max, value);
    }
    result.total = saturating_sum(result.total, sum);
    short_count += slice.size();
  }
  std::ranges::sort(long_ones);
  for (const int64_t value : long_ones) result.total = saturating_sum(result.total, value);

  const size_t count = short_count + long_ones.size();
  if (count == 0) return result;
  result.count = static_cast<int64_t>(count);
  result.min = short_count > 0 ? short_min : long_ones.front();
  result.max = long_ones.empty() ? short_max : long_ones.back();
  result.median = result.p95 = static_cast<double>(result.min);
  if (result.min == result.max) return result;
  result.squared_deviations = squared_deviations(short_ones, long_ones, result.mean());

  RankFinder finder(short_ones, short_count, std::min(short_min, short_max), short_max);
  const auto percentile = [&](size_t percent) {
    const size_t rank = (count - 1) * percent / 100;
    const size_t hundredths = (count - 1) * percent % 100;
    const size_t next_rank = hundredths == 0 ? rank : rank + 1;
    const auto at_the_top = [&](size_t at) {
      return at < short_count ? short_max : long_ones[at - short_count];
    };
    const std::pair<int64_t, int64_t> ends =
        next_rank < short_count ? std::pair<int64_t, int64_t>(finder.neighbours(rank, next_rank))
                                : std::pair(at_the_top(rank), at_the_top(next_rank));
    return static_cast<double>(ends.first) + static_cast<double>(ends.second - ends.first) * hundredths / 100;
  };
  result.median = percentile(50);
  result.p95 = percentile(95);
  return result;
}

}  // namespace hindsight
