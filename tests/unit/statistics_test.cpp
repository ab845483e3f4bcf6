#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "analyzer/distribution.h"
#include "analyzer/interval.h"

namespace hindsight {
namespace {

double quantile(const std::vector<int64_t>& sorted, long double fraction) {
  const long double position = fraction * (sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return sorted[below] +
         (position - below) * (sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below]);
}

TEST(Distribution, AgreesWithSorting) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    SCOPED_TRACE(trial);
    // From a few repeated values to a spread past 32 bits, sometimes with outliers.
    const int64_t base = trial % 2 == 0 ? 0 : static_cast<int64_t>(random() >> (31 + random() % 30));
    const int64_t spread = int64_t{1} << random() % 35;
    std::vector<int64_t> all(1 + random() % (trial % 20 == 0 ? 20000 : 40));
    std::vector<uint32_t> short_ones;
    std::vector<int64_t> long_ones;
    for (int64_t& value : all) {
      value = base + static_cast<int64_t>(random() % (random() % 50 == 0 ? uint64_t{1} << 33 : spread));
      value > UINT32_MAX ? long_ones.push_back(value) : short_ones.push_back(value);
    }
    std::vector<std::span<const uint32_t>> slices;
    for (std::span<const uint32_t> rest = short_ones; !rest.empty();
         rest = rest.subspan(slices.back().size())) {
      slices.push_back(rest.first(1 + random() % std::min<size_t>(rest.size(), trial % 3 == 0 ? 9 : 9999)));
    }

    const Distribution found = distribution_of(slices, long_ones);
    std::ranges::sort(all);
    long double sum = 0;
    long double squares = 0;
    for (const int64_t value : all) sum += value;
    for (const int64_t value : all) squares += std::pow(value - sum / all.size(), 2);
    ASSERT_EQ(found.count, std::ssize(all));
    ASSERT_EQ(found.total, sum);
    ASSERT_EQ(found.min, all.front());
    ASSERT_EQ(found.max, all.back());
    ASSERT_EQ(found.median, quantile(all, 0.5L));
    ASSERT_NEAR(found.p95, quantile(all, 0.95L), 1e-4);
    ASSERT_NEAR(found.squared_deviations, squares, 1e-5 * squares);
  }
}

TEST(Distribution, TotalSaturates) {
  std::vector<int64_t> huge(3, INT64_MAX - 1);
  EXPECT_EQ(distribution_of({}, huge).total, INT64_MAX);
}

TEST(Intervals, UnionAgreesWithPainting) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Interval> intervals(random() % 30);
    std::vector<bool> painted(250);
    for (Interval& interval : intervals) {
      interval.begin = static_cast<int64_t>(random() % 200);
      interval.end = interval.begin + static_cast<int64_t>(random() % 25);
      std::fill(painted.begin() + interval.begin, painted.begin() + interval.end, true);
    }
    unite(intervals);
    int64_t length = 0;
    for (const Interval& interval : intervals) length += interval.length();
    ASSERT_EQ(length, std::ranges::count(painted, true));
  }
}

}  // namespace
}  // namespace hindsight
