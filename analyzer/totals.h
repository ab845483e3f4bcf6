#pragma once

// Joins the totals of a profiler's summary to what was counted from events.

#include <map>
#include <span>

#include "analyzer/summary.h"
#include "formats/totals.h"

namespace hindsight {

// Of both sets together. Quantiles cannot be joined, so they are NaN unless one set is empty.
Distribution joined(const Distribution& left, const Distribution& right);

// What the total does not give is kMissing or NaN.
Distribution distribution_of(const Total& total);

// The totals of each origin, without those that repeat an earlier origin's, as the reports of one run do.
// `repeated` gets the earlier origin for each of those.
std::vector<Total> without_repeats(std::map<uint32_t, std::vector<Total>>&& by_origin,
                                   std::map<uint32_t, uint32_t>* repeated = nullptr);

struct TotalsSink final : Sink {
  Needs needs() const override { return {}; }
  Commit consume(const Batch& batch) override;

  std::map<uint32_t, std::vector<Total>> by_origin;
};

struct GroupTotal {
  size_t group;
  const Total* total;
};

// Adds nothing if the totals only repeat the events, as when a trace and its summary are in one folder.
void add_totals(std::span<const GroupTotal> totals, std::vector<Group>& groups);

}  // namespace hindsight
