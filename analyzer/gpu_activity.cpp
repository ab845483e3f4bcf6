#include "analyzer/gpu_activity.h"

#include "analyzer/distribution.h"

namespace hindsight {
namespace {

constexpr std::array<std::pair<Kind, int64_t GpuActivity::*>, 4> kTotals{
    {{hind::KERNEL, &GpuActivity::kernels},
     {hind::COPY, &GpuActivity::copies},
     {hind::MEMSET, &GpuActivity::memsets},
     {hind::GRAPH, &GpuActivity::graphs}}};

}  // namespace

void GpuActivitySink::Work::add(const Work& other) {
  for (const auto& [kind, total] : kTotals)
    totals.*total = saturating_sum(totals.*total, other.totals.*total);
  intervals.insert(intervals.end(), other.intervals.begin(), other.intervals.end());
}

Needs GpuActivitySink::needs() const {
  Needs needs;
  for (const auto& [kind, total] : kTotals) needs.add(kind, {hind::START, hind::DURATION, hind::TRACK});
  return needs;
}

Sink::Commit GpuActivitySink::consume(const Batch& batch) {
  WorkByDevice found;
  std::vector<Work*> work_of_track(batch.definitions.tracks.size());
  for (const auto& [kind, total] : kTotals) {
    const Events& table = batch[kind];
    for (size_t row = 0; row < table.rows; ++row) {
      Work*& work = work_of_track[table.track[row]];
      if (work == nullptr) {
        const Track track = batch.definitions.tracks[table.track[row]];
        work = &found[{batch.origin, track.pid, track.device}];
      }
      const int64_t duration = table.duration[row];
      if (duration < 0) continue;
      work->totals.*total = saturating_sum(work->totals.*total, duration);
      if (kind != hind::GRAPH)
        work->intervals.push_back({table.start[row], end_of(table.start[row], duration)});
    }
  }
  for (auto& [key, work] : found) unite(work.intervals);
  return [this, found = std::move(found)] {
    for (const auto& [key, work] : found) work_[key].add(work);
  };
}

std::vector<GpuActivity> GpuActivitySink::finish(const std::vector<Origin>& origins) {
  std::map<std::tuple<int64_t, std::string, int64_t>, Work> by_gpu;
  for (auto& [key, work] : work_) {
    const auto [origin, pid, ordinal] = key;
    const hind::Device* device = origins[origin].device(pid, ordinal);
    const std::string uuid = device == nullptr ? "" : device->uuid() + device->mig_uuid();
    const auto [entry, is_new] =
        by_gpu.try_emplace({origin, uuid, uuid.empty() ? ordinal : 0}, std::move(work));
    GpuActivity& gpu = entry->second.totals;
    if (!is_new)
      entry->second.add(work);  // NOLINT(bugprone-use-after-move): try_emplace moves only a new entry
    if (is_new) gpu.ordinal = ordinal;
    gpu.origin = origin;
    if (device != nullptr) gpu.device = *device;
  }
  work_.clear();

  std::vector<GpuActivity> gpus;
  for (auto& [key, work] : by_gpu) {
    GpuActivity& gpu = gpus.emplace_back(std::move(work.totals));
    unite(work.intervals);
    for (const Interval& interval : work.intervals) {
      gpu.span.cover(interval);
      gpu.busy = saturating_sum(gpu.busy, interval.length());
    }
  }
  std::ranges::stable_sort(gpus, {},
                           [](const GpuActivity& gpu) { return std::pair(gpu.origin, gpu.ordinal); });
  return gpus;
}

}  // namespace hindsight
