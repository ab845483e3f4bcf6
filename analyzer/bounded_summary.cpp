#include "analyzer/bounded_summary.h"

#include "analyzer/totals.h"

namespace hindsight {

Sink::Commit BoundedSummarySink::consume(const Batch& batch) {
  // Totals take little room, and only one sink can tell which of them repeat others.
  if (batch.origin < kOriginsWithQuantiles || !totals_in(batch.facts).empty())
    return first_origins_.consume(batch);
  std::unique_lock lock(mutex_);
  SummarySink& sink = later_origins_.try_emplace(batch.origin, kinds_, grouping_).first->second;
  lock.unlock();
  return sink.consume(batch);
}

void BoundedSummarySink::end_origin(uint32_t origin) {
  std::unique_lock lock(mutex_);
  auto ended = later_origins_.extract(origin);
  lock.unlock();
  if (ended) merge(ended.mapped().finish());
}

void BoundedSummarySink::merge(Summary summary) {
  for (Group& group : summary.groups) {
    const auto [entry, is_new] = merged_.try_emplace({group.name, group.shape}, group);
    if (is_new) continue;
    Group& all = entry->second;
    all.durations = joined(all.durations, group.durations);
    all.untimed += group.untimed;
    all.bytes =
        all.bytes && group.bytes ? std::optional(saturating_sum(*all.bytes, *group.bytes)) : std::nullopt;
  }
}

Summary BoundedSummarySink::finish() {
  if (merged_.empty()) return first_origins_.finish();
  merge(first_origins_.finish());
  Summary summary;
  for (auto& [key, group] : merged_) {
    summary.total = saturating_sum(summary.total, group.durations.total);
    summary.groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(summary.groups, std::greater(),
                           [](const Group& it) { return it.durations.total; });
  return summary;
}

}  // namespace hindsight
