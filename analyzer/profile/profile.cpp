#include "analyzer/profile/profile.h"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>

#include "analyzer/profile/step_rows.h"
#include "analyzer/rules/lane_rules.h"

namespace hindsight {
namespace {

constexpr size_t kLinksKept = 16;

}  // namespace

size_t Profile::job_of(const Timeline& timeline) {
  const hind::Run& run = timeline.source.facts.run();
  std::tuple<std::string, int64_t, size_t> key{run.id(), kMissing, run.id().empty() ? timeline.origin : 0};
  if (run.has_rank()) key = {"", 0, ranked_jobs_.add(timeline.source)};
  return jobs_.try_emplace(key, jobs_.size()).first->second;
}

void Profile::add_path(const Study& study, LaneProfile& lane) {
  const auto name_of = [&](Index label) {
    return label == kNone ? 0 : names.intern(study.timeline.labels[label].name);
  };
  for (const Tally& tally : study.path) {
    const PathKey key{tally.site.cause, name_of(tally.site.label), name_of(tally.site.scope)};
    PathTotals& totals = path[key];
    totals = {saturating_sum(totals.time, tally.time), totals.count + tally.count};
    const int64_t time = study.steady.known() ? tally.steady_time : tally.time;
    if (lane.longest_links.size() < kLinksKept && key.cause != Cause::communication && time > 0)
      lane.longest_links.emplace_back(key, time);
  }
}

void Profile::add_findings(const Study& study, const LaneProfile& lane) {
  int64_t explained = 0;
  const auto keep = [&](std::optional<Finding> found) {
    std::vector<EvidencePlace> places = std::exchange(study.cited, {});
    if (!found) return;
    found->places = std::move(places);
    explained = saturating_sum(explained, found->stake_ns.value_or(0));
    LaneFinding& worst = findings[found->id];
    const auto weight = [](const Finding& it) { return std::pair(it.severity, it.stake_ns.value_or(0)); };
    if (worst.lanes++ == 0 || weight(*found) > weight(worst.finding))
      worst = {std::move(*found), lanes.size(), worst.lanes};
  };
  for (const LaneRule rule : lane_rules()) keep(rule(study, lane));
  keep(mostly_idle(study, explained));
}

void Profile::add(const Timeline& timeline) {
  std::ranges::move(last_moments(timeline), std::back_inserter(processes));
  bandwidth.add(timeline);
  if (!timeline.has_true_times()) return;
  const size_t job = job_of(timeline);
  for (const Lane& lane : timeline.lanes) {
    if (!lane.extent.known()) continue;
    LaneProfile profile{timeline.origin,    lane.ordinal,
                        lane.pid,           rank_of_process(timeline.source.facts, lane.pid),
                        lane.device.name(), lane.has_work()};
    std::optional<Study> study;
    const auto follow_launches = [&] {
      const std::span<const Index> order = timeline.launch_order_of(lane);
      tree.add(timeline, order);
      profile.queue = measure_queue(timeline, lane, order);
      profile.memory = memory_peaks(timeline, lane);
      collectives.add(timeline, lane, job);
    };
    tbb::this_task_arena::isolate(
        [&] { tbb::parallel_invoke([&] { study.emplace(timeline, lane); }, follow_launches); });
    profile.window = study->window.length();
    profile.breakdown = study->breakdown;
    profile.path = study->path_in_window;
    profile.steps = summarise_steps(*study);
    add_path(*study, profile);
    if (keeps_each_step) list_steps(*study, lanes.size(), steps);
    add_findings(*study, profile);
    lanes.push_back(std::move(profile));
  }
}

std::string Profile::lane_text(size_t lane, const std::vector<Origin>& origins) const {
  const LaneProfile& ours = lanes[lane];
  const auto alone_in = [&](auto key) { return std::ranges::count(lanes, std::invoke(key, ours), key) == 1; };
  if (ours.rank && alone_in(&LaneProfile::rank)) return fmt::format("rank {}", *ours.rank);
  const std::string& file = origins[ours.origin].file;
  if (!ours.has_work || (origins.size() > 1 && alone_in(&LaneProfile::origin))) return file;
  std::string gpu = ours.ordinal == kMissing ? "the GPU" : fmt::format("GPU {}", ours.ordinal);
  if (!alone_in([](const LaneProfile& it) { return std::pair(it.origin, it.ordinal); }))
    gpu += fmt::format(" of process {}", ours.pid);
  return origins.size() > 1 ? gpu + " in " + file : gpu;
}

}  // namespace hindsight
