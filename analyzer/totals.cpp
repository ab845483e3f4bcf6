#include "analyzer/totals.h"

#include <map>

namespace hindsight {
namespace {

// A kind's times, or else its sizes.
using Subject = std::pair<Kind, bool>;

// A count, and the time or bytes of all those.
using Sum = std::pair<int64_t, int64_t>;
using Sums = std::map<Subject, Sum>;

Subject subject_of(const Total& total) { return {total.kind, total.time != kMissing}; }

Sums sums_of(const std::vector<Total>& totals) {
  Sums sums;
  for (const Total& total : totals) {
    auto& [count, amount] = sums[subject_of(total)];
    count = saturating_sum(count, total.count);
    amount = saturating_sum(amount, total.time != kMissing ? total.time : total.bytes);
  }
  return sums;
}

// Two ranks can spend the same time on a memset, but hardly on everything.
bool agree(const Sums& left, const Sums& right) {
  return std::ranges::all_of(
      left, [&](const auto& it) { return !right.contains(it.first) || right.at(it.first) == it.second; });
}

}  // namespace

Sink::Commit TotalsSink::consume(const Batch& batch) {
  if (batch.facts.attachment().empty()) return {};
  return [this, &batch] {
    std::ranges::move(totals_in(batch.facts), std::back_inserter(by_origin[batch.origin]));
  };
}

std::vector<Total> without_repeats(std::map<uint32_t, std::vector<Total>>&& by_origin,
                                   std::map<uint32_t, uint32_t>* repeated) {
  std::map<uint32_t, Sums> sums;
  std::map<std::pair<Subject, Sum>, uint32_t> first_with;
  std::vector<Total> kept;
  for (auto& [origin, totals] : by_origin) {
    const Sums& own = sums[origin] = sums_of(totals);
    for (const auto& [subject, sum] : own) {
      // Different runs move the same bytes, so only times tell.
      if (!subject.second) continue;
      const uint32_t first = first_with.try_emplace({subject, sum}, origin).first->second;
      if (first == origin || !agree(own, sums[first])) continue;
      if (repeated != nullptr) repeated->emplace(origin, first);
      std::erase_if(totals, [&](const Total& it) { return sums[first].contains(subject_of(it)); });
    }
    std::ranges::move(totals, std::back_inserter(kept));
  }
  return kept;
}

Distribution joined(const Distribution& left, const Distribution& right) {
  if (left.count == 0 || right.count == 0) return left.count == 0 ? right : left;
  const int64_t count = saturating_sum(left.count, right.count);
  const double gap = right.mean() - left.mean();
  return {count,
          saturating_sum(left.total, right.total),
          std::min(left.min, right.min),
          std::min(left.max, right.max) == kMissing ? kMissing : std::max(left.max, right.max),
          NAN,
          NAN,
          left.squared_deviations + right.squared_deviations + gap * gap * left.count * right.count / count};
}

Distribution distribution_of(const Total& total) {
  const double squares = total.count == 1 ? 0 : total.deviation * total.deviation * (total.count - 1);
  return {total.count, total.time, total.min, total.max, total.median, NAN, squares};
}

void add_totals(std::span<const GroupTotal> totals, std::vector<Group>& groups) {
  if (totals.empty()) return;
  Distribution traced;
  Distribution stated;
  for (const Group& group : groups) traced = joined(traced, group.durations);
  for (const auto& [group, total] : totals) {
    if (total->time != kMissing) stated = joined(stated, distribution_of(*total));
  }
  if (traced.count > 0 &&
      (stated.count == 0 || (stated.count == traced.count && stated.total == traced.total)))
    return;

  // Sizes come in a table of their own, with no times.
  std::map<size_t, Total> sizes;
  for (const auto& [at, total] : totals) {
    if (total->time != kMissing) {
      groups[at].durations = joined(groups[at].durations, distribution_of(*total));
      groups[at].bytes.reset();
      continue;
    }
    Total& sum = sizes.try_emplace(at, Total{.bytes = 0}).first->second;
    sum.count = saturating_sum(sum.count, total->count);
    sum.bytes = saturating_sum(sum.bytes, total->bytes);
  }
  for (const auto& [at, size] : sizes) {
    if (groups[at].durations.count == 0) groups[at].durations = distribution_of(size);
    if (groups[at].durations.count == size.count) groups[at].bytes = size.bytes;
  }
}

}  // namespace hindsight
