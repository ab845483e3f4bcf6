#include "analyzer/distribution.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "formats/vectorised.h"

namespace hindsight {
namespace {

using Slice = std::span<const uint32_t>;
using Slices = std::span<const Slice>;

// All in integers, so that the order in which threads stored the slices cannot change a last digit.
struct Extremes {
  int64_t sum = 0;
  __int128 squares = 0;
  uint32_t min = UINT32_MAX;
  uint32_t max = 0;
};

VECTORISED Extremes extremes_of(Slice values) {
  Extremes result;
  uint64_t low_halves = 0;
  uint64_t high_halves = 0;
  for (const uint32_t value : values) {
    result.sum += value;
    low_halves += uint64_t{value} * value & UINT32_MAX;
    high_halves += uint64_t{value} * value >> 32;
    result.min = std::min(result.min, value);
    result.max = std::max(result.max, value);
  }
  result.squares = (__int128{high_halves} << 32) + low_halves;
  return result;
}

// Exact around the whole number below the mean, which leaves nothing large to cancel.
double squared_deviations_of(const Extremes& values, size_t count, double mean) {
  const auto centre = static_cast<__int128>(std::min<double>(mean, UINT32_MAX));
  const __int128 offsets = values.sum - centre * count;
  const __int128 squares = values.squares - centre * (offsets + values.sum);
  const double rest = mean - static_cast<double>(centre);
  return std::max(0.0,
                  static_cast<double>(squares) + rest * (rest * count - 2 * static_cast<double>(offsets)));
}

// Logarithmic buckets, so that an outlier does not crowd the other values into one.
struct Buckets {
  uint32_t lowest_key = 0;
  int shift = 0;

  // A float's bits rise with its logarithm. Halving keeps the conversion signed.
  static uint32_t key_of(uint32_t value) {
    return std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(value >> 1 | 1)));
  }
  uint32_t of(uint32_t value) const { return (key_of(value) - lowest_key) >> shift; }
};

VECTORISED void find_buckets(Slice values, Buckets buckets, uint16_t* into) {
  for (const uint32_t value : values) *into++ = static_cast<uint16_t>(buckets.of(value));
}

template <class Visit>
void for_each_bucketed(Slices slices, Buckets buckets, Visit visit) {
  std::array<uint16_t, 1024> found;
  for (Slice rest : slices) {
    while (!rest.empty()) {
      const Slice block = rest.first(std::min(rest.size(), found.size()));
      find_buckets(block, buckets, found.data());
      for (size_t at = 0; at < block.size(); ++at) visit(block[at], found[at]);
      rest = rest.subspan(block.size());
    }
  }
}

using Ranks = std::array<size_t, 4>;

// The values that a sort would put at these ranks, which must not fall. A histogram says which buckets hold
// them, and only those buckets' values are examined.
std::array<uint32_t, 4> values_at(Slices slices, size_t count, const Extremes& extremes, const Ranks& ranks) {
  constexpr int kMostBucketBits = 12;
  const int bucket_bits = std::clamp(static_cast<int>(std::bit_width(count)) - 2, 1, kMostBucketBits);
  const uint32_t key_range = Buckets::key_of(extremes.max) - Buckets::key_of(extremes.min);
  const Buckets buckets{Buckets::key_of(extremes.min),
                        std::max(static_cast<int>(std::bit_width(key_range)) - bucket_bits, 0)};
  const size_t bucket_count = buckets.of(extremes.max) + 1;

  std::array<size_t, 1 << kMostBucketBits> sizes;
  std::fill_n(sizes.begin(), bucket_count, 0);
  for_each_bucketed(slices, buckets, [&](uint32_t, uint16_t bucket) { ++sizes[bucket]; });

  std::array<uint8_t, sizes.size()> wanted;
  std::fill_n(wanted.begin(), bucket_count, 0);
  Ranks places{};  // The ranks among the values of the wanted buckets.
  size_t kept = 0;
  for (size_t at = 0, bucket = 0, before = 0; at < ranks.size(); ++at) {
    while (before + sizes[bucket] <= ranks[at]) before += sizes[bucket++];
    if (std::exchange(wanted[bucket], 1) == 0) kept += sizes[bucket];
    places[at] = kept - sizes[bucket] + ranks[at] - before;
  }

  thread_local std::vector<uint32_t> candidates;
  candidates.resize(kept + 1);
  uint32_t* const begin = candidates.data();
  uint32_t* end = begin;
  for_each_bucketed(slices, buckets, [&](uint32_t value, uint16_t bucket) {
    *end = value;
    end += wanted[bucket];
  });

  std::array<uint32_t, 4> values{};
  uint32_t* unsettled = begin;
  for (size_t at = 0; at < places.size(); ++at) {
    uint32_t* const place = begin + places[at];
    if (place == unsettled) std::iter_swap(place, std::min_element(place, end));
    if (place > unsettled) std::nth_element(unsettled, place, end);
    unsettled = std::max(unsettled, place + 1);
    values[at] = *place;
  }
  return values;
}

// Each pass over a short slice costs more than its values do, so short slices are joined first.
Slices joined_if_short(Slices slices, size_t count, Slice& whole) {
  constexpr size_t kShortSlice = 128;
  if (slices.size() < 2 || count > slices.size() * kShortSlice) return slices;
  thread_local std::vector<uint32_t> joined;
  joined.clear();
  for (const Slice slice : slices) joined.insert(joined.end(), slice.begin(), slice.end());
  whole = joined;
  return {&whole, 1};
}

}  // namespace

Distribution distribution_of(Slices short_ones, std::span<int64_t> long_ones) {
  size_t short_count = 0;
  for (const Slice slice : short_ones) short_count += slice.size();
  const size_t count = short_count + long_ones.size();
  if (count == 0) return {};
  Slice whole;
  short_ones = joined_if_short(short_ones, short_count, whole);
  std::ranges::sort(long_ones);

  Extremes extremes;
  for (const Slice slice : short_ones) {
    const Extremes part = extremes_of(slice);
    extremes = {saturating_sum(extremes.sum, part.sum), extremes.squares + part.squares,
                std::min(extremes.min, part.min), std::max(extremes.max, part.max)};
  }
  Distribution result{.count = static_cast<int64_t>(count),
                      .total = extremes.sum,
                      .min = short_count > 0 ? extremes.min : long_ones.front(),
                      .max = long_ones.empty() ? extremes.max : long_ones.back()};
  for (const int64_t value : long_ones) result.total = saturating_sum(result.total, value);
  result.median = result.p95 = static_cast<double>(result.min);
  if (result.min == result.max) return result;

  const double mean = result.mean();
  result.squared_deviations = squared_deviations_of(extremes, short_count, mean);
  for (const int64_t value : long_ones) result.squared_deviations += (value - mean) * (value - mean);

  // Positions in hundredths of a rank, each between two neighbouring values.
  const size_t median_at = (count - 1) * 50;
  const size_t p95_at = (count - 1) * 95;
  const Ranks ranks{median_at / 100, (median_at + 99) / 100, p95_at / 100, (p95_at + 99) / 100};
  Ranks short_ranks = ranks;
  for (size_t& rank : short_ranks) rank = std::min(rank, short_count - 1);
  std::ranges::sort(short_ranks);
  const auto short_values =
      short_count > 0 ? values_at(short_ones, short_count, extremes, short_ranks) : std::array<uint32_t, 4>();
  const auto value = [&](size_t at) -> int64_t {
    if (ranks[at] >= short_count) return long_ones[ranks[at] - short_count];
    return short_values[std::ranges::find(short_ranks, ranks[at]) - short_ranks.begin()];
  };
  result.median = value(0) + static_cast<double>(value(1) - value(0)) * (median_at % 100) / 100;
  result.p95 = value(2) + static_cast<double>(value(3) - value(2)) * (p95_at % 100) / 100;
  return result;
}

}  // namespace hindsight
