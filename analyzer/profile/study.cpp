#include "analyzer/profile/study.h"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <tsl/robin_map.h>

#include <cmath>

#include "analyzer/names.h"
#include "analyzer/timeline/critical_path.h"
#include "analyzer/timeline/search.h"
#include "analyzer/units.h"
#include "formats/kinds.h"

namespace hindsight {
namespace {

constexpr size_t kMostExplainedOutliers = 3;
constexpr size_t kFewestStepsForOutliers = 4;
constexpr int64_t kSmallestBulkCopy = 32 << 10;

struct SiteHash {
  size_t operator()(const Site& site) const {
    return MixedHash()((uint64_t{site.label} << 32 | site.scope) * 32 +
                       static_cast<uint64_t>(site.cause) * 2 + (site.is_long ? 1 : 0));
  }
};

template <class Value>
using BySite = tsl::robin_map<Site, Value, SiteHash>;

int64_t overlap(const Stretch& stretch, Interval interval) {
  return Interval{std::max(stretch.begin, interval.begin), std::min(stretch.end, interval.end)}.length();
}

// The innermost range in which the host spent most of a stretch that has no call in it.
Index scope_during(const Timeline& timeline, const Lane& lane, const Stretch& stretch) {
  constexpr size_t kFarthestSearch = 256;
  const int64_t middle = stretch.begin + stretch.length() / 2;
  size_t count =
      std::ranges::upper_bound(timeline.scopes, middle, {}, &Scope::start) - timeline.scopes.begin();
  for (size_t tried = 0; count > 0 && !lane.fed_by[timeline.track_of(timeline.scopes[count - 1])]; --count) {
    if (++tried == kFarthestSearch) return kNone;
  }
  Index at = count == 0 ? kNone : count - 1;
  for (size_t tried = 0;
       at != kNone && 2.0 * overlap(stretch, timeline.scopes[at].interval()) < stretch.length(); ++tried)
    at = tried < kFarthestSearch ? timeline.scopes[at].parent : kNone;
  return at;
}

Index input_during(const Timeline& timeline, const Lane& lane, const Stretch& stretch) {
  Index at = scope_during(timeline, lane, stretch);
  while (at != kNone && timeline.role(timeline.scopes[at]) != Role::input) at = timeline.scopes[at].parent;
  return at;
}

Site site_of(const Timeline& timeline, const Lane& lane, const Stretch& stretch) {
  constexpr int64_t kLongEnoughToPlace = 500'000;
  const auto label_of = [&](Index scope) { return scope == kNone ? kNone : timeline.scopes[scope].label; };
  if (stretch.cause <= Cause::copy) return {stretch.cause, timeline.work[stretch.event].label};
  if (is_about_work(stretch.cause)) return {stretch.cause};
  const Call* call = stretch.event == kNone ? nullptr : &timeline.calls[stretch.event];
  const bool in_call =
      call != nullptr && (stretch.cause == Cause::after_wait || call->start <= stretch.begin);
  if (stretch.cause == Cause::after_wait && stretch.length() >= kLongEnoughToPlace)
    return {Cause::after_wait, call->label, label_of(scope_during(timeline, lane, stretch)), true};
  if (stretch.cause == Cause::input)
    return {Cause::input, kNone, label_of(input_during(timeline, lane, stretch))};
  if (in_call && (stretch.cause == Cause::launch_call || stretch.cause == Cause::other_call))
    return {stretch.cause, call->label};
  if (in_call) return {stretch.cause, call->label, label_of(call->scope)};
  if (stretch.cause == Cause::host && stretch.length() >= kLongEnoughToPlace)
    return {Cause::host, kNone, label_of(scope_during(timeline, lane, stretch)), true};
  return {stretch.cause};
}

class Tallies {
 public:
  void add(const Site& site, const Stretch& stretch, Interval steady) {
    const auto [place, is_new] = places_.try_emplace(site, tallies_.size());
    if (is_new) tallies_.push_back({site});
    Tally& tally = tallies_[place->second];
    tally.time += stretch.length();
    tally.steady_time += overlap(stretch, steady);
    ++tally.count;
    if (stretch.length() > tally.longest.length()) tally.longest = stretch;
  }

  std::vector<Tally> take_ranked() {
    places_ = {};
    std::ranges::sort(tallies_, std::greater(),
                      [](const Tally& it) { return std::pair(it.time, it.longest.begin); });
    return std::move(tallies_);
  }

 private:
  BySite<Index> places_;
  std::vector<Tally> tallies_;
};

// A stretch of steps whose critical path is set against that of the other steady steps.
struct Suspect {
  size_t first;
  size_t count;
  Interval time;
  BySite<int64_t> path;
};

// The step from which the rest are slower for good: where the running sum of deviations from the mean is
// lowest.
std::optional<size_t> find_slowdown(std::span<const int64_t> lengths) {
  const size_t fewest = std::max<size_t>(5, lengths.size() / 10);
  const double mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / lengths.size();
  size_t split = 0;
  double sum = 0;
  double lowest = 0;
  for (size_t at = 0; at < lengths.size(); ++at) {
    sum += lengths[at] - mean;
    if (sum < lowest) std::tie(lowest, split) = std::pair(sum, at + 1);
  }
  if (split < fewest || lengths.size() - split < fewest) return std::nullopt;
  const Typical before = typical_of(lengths.first(split));
  const double limit = before.median + std::max(1.5 * before.spread, 0.1 * before.median);
  const auto slow = std::ranges::count_if(lengths.subspan(split), [&](int64_t it) { return it > limit; });
  return slow >= 0.8 * (lengths.size() - split) ? std::optional(split) : std::nullopt;
}

void find_outliers(Study& study) {
  const Steps& steps = study.steps;
  if (steps.size() == 0) return;
  std::vector<int64_t> lengths;
  for (size_t step = steps.first_steady; step < steps.size(); ++step) lengths.push_back(steps.length(step));
  if (const std::optional<size_t> split = find_slowdown(lengths)) {
    study.slowdown = {steps.first_steady + *split};
    lengths.resize(*split);
  }
  const Typical typical = study.steady_step = typical_of(lengths);
  study.steady = {steps.bounds[steps.first_steady], steps.bounds.back()};
  const double limit = typical.median + std::max(5 * typical.spread, 0.2 * typical.median);
  for (size_t at = 0; at < lengths.size() && lengths.size() >= kFewestStepsForOutliers; ++at) {
    if (lengths[at] > limit) study.outlier_steps.push_back(steps.first_steady + at);
  }
}

std::vector<Suspect> suspects_of(const Study& study) {
  const Steps& steps = study.steps;
  std::vector<size_t> worst = study.outlier_steps;
  std::ranges::stable_sort(worst, std::greater(), [&](size_t step) { return steps.length(step); });
  worst.resize(std::min(worst.size(), kMostExplainedOutliers));
  std::vector<Suspect> suspects;
  suspects.reserve(worst.size() + 2);
  for (const size_t step : worst) suspects.push_back({step, 1, {steps.bounds[step], steps.bounds[step + 1]}});
  if (study.slowdown) {
    const size_t first = study.slowdown->step;
    suspects.push_back({first, steps.size() - first, {steps.bounds[first], steps.bounds.back()}});
  }
  if (steps.first_steady > 0)
    suspects.push_back({0, steps.first_steady, {steps.bounds[0], study.steady.begin}});
  return suspects;
}

// `unusual` is the path through all the steady steps that are not ordinary.
void explain(const std::vector<Suspect>& suspects, const BySite<int64_t>& unusual, Study& study) {
  const double ordinary_steps = (study.slowdown ? study.slowdown->step : study.steps.size()) -
                                study.steps.first_steady - study.outlier_steps.size();
  BySite<int64_t> ordinary;
  for (const Tally& tally : study.path) ordinary[tally.site] = tally.steady_time;
  for (const auto& [site, time] : unusual) ordinary[site] -= time;
  for (const Suspect& suspect : suspects) {
    OddStep odd{suspect.first,
                suspect.time.length() - std::llround(suspect.count * study.steady_step.median)};
    for (const auto& [site, time] : suspect.path) {
      const int64_t excess = time - std::llround(ordinary[site] * (suspect.count / ordinary_steps));
      if (excess > 0 && excess >= odd.excess / 10) odd.reasons.emplace_back(site, excess);
    }
    std::ranges::sort(odd.reasons, std::greater(),
                      [](const auto& it) { return std::pair(it.second, it.first.label); });
    odd.reasons.resize(std::min<size_t>(odd.reasons.size(), 3));
    if (suspect.first < study.steps.first_steady) {
      study.warm_up = std::move(odd);
    } else if (suspect.count > 1) {
      study.slowdown = std::move(odd);
    } else {
      study.outliers.push_back(std::move(odd));
    }
  }
}

void follow_path(Study& study) {
  std::vector<Suspect> suspects = suspects_of(study);
  std::vector<Interval> unusual_times;
  unusual_times.reserve(study.outlier_steps.size() + 1);
  const std::vector<int64_t>& bounds = study.steps.bounds;
  for (const size_t step : study.outlier_steps) unusual_times.push_back({bounds[step], bounds[step + 1]});
  if (study.slowdown) unusual_times.push_back({bounds[study.slowdown->step], bounds.back()});
  BySite<int64_t> unusual;
  Tallies tallies;
  walk_critical_path(study.timeline, study.lane, [&](const Stretch& stretch) {
    const Site site = site_of(study.timeline, study.lane, stretch);
    tallies.add(site, stretch, study.steady);
    study.path_in_window[stretch.cause] += overlap(stretch, study.window);
    for (; !unusual_times.empty() && unusual_times.back().end > stretch.begin; unusual_times.pop_back()) {
      unusual[site] += overlap(stretch, unusual_times.back());
      if (unusual_times.back().begin < stretch.begin) break;
    }
    for (Suspect& suspect : suspects) {
      if (const int64_t time = overlap(stretch, suspect.time); time > 0) suspect.path[site] += time;
    }
  });
  study.path = tallies.take_ranked();
  explain(suspects, unusual, study);
}

std::vector<BulkCopy> find_bulk_copies(const Timeline& timeline, const Lane& lane) {
  const auto is_kernel = [&](const Work& it) { return cause_of_work(timeline.role(it)) != Cause::copy; };
  std::vector<BulkCopy> copies;
  int64_t kernels_end = INT64_MIN;
  int64_t all_end = INT64_MIN;
  int64_t copies_end = INT64_MIN;
  for (Index at = lane.first_work; at < lane.end_work; ++at) {
    const Work& work = timeline.work[at];
    const int64_t idle_since = std::exchange(all_end, std::max(all_end, work.end));
    if (is_kernel(work)) kernels_end = std::max(kernels_end, work.end);
    if (timeline.role(work) != Role::copy) continue;
    const Detail& detail = timeline.details[work.detail];
    const int64_t direction = detail.transfer.direction;
    if (direction < hind::HOST_TO_DEVICE || direction > hind::ARRAY_TO_HOST) continue;
    if (detail.bytes != kMissing && detail.bytes < kSmallestBulkCopy) continue;

    // Time that two copies share is counted for the first.
    Coverage hidden{0, work.start};
    hidden.add({work.start, std::min(std::max(kernels_end, copies_end), work.end)});
    for (Index next = at + 1;
         hidden.end < work.end && next < lane.end_work && timeline.work[next].start < work.end; ++next) {
      const Work& other = timeline.work[next];
      if (is_kernel(other)) hidden.add({other.start, std::min(other.end, work.end)});
    }
    copies_end = std::max(copies_end, work.end);
    const int64_t staging = Interval{std::max(idle_since, timeline.launch_time(work)), work.start}.length();
    copies.push_back({at, work.length() - hidden.length, at == lane.first_work ? 0 : staging});
  }
  return copies;
}

}  // namespace

Study::Study(const Timeline& timeline, const Lane& lane)
    : timeline(timeline), lane(lane), steps(find_steps(timeline, lane)) {
  find_outliers(*this);
  for (const Work& work : timeline.work_of(lane)) window.cover(work.interval());
  if (steps.size() > 0) window.cover({steps.bounds.front(), steps.bounds.back()});
  const auto find_idle_time = [&] {
    Tallies tallies;
    breakdown = break_down(timeline, lane,
                           [&](const Stretch& it) { tallies.add(site_of(timeline, lane, it), it, steady); });
    idle = tallies.take_ranked();
    bulk_copies = find_bulk_copies(timeline, lane);
  };
  tbb::this_task_arena::isolate([&] { tbb::parallel_invoke(find_idle_time, [&] { follow_path(*this); }); });
}

std::string Study::site_text(const Site& site) const {
  std::string text =
      site.label == kNone ? std::string(cause_text(site.cause)) : brief_name(timeline, site.label);
  if (site.label != kNone && (site.cause == Cause::loading || site.cause == Cause::profiler) &&
      timeline.labels[site.label].role != Role::load && timeline.labels[site.label].role != Role::start_up)
    text = fmt::format("{} during {}", cause_text(site.cause), text);
  if (site.cause == Cause::after_wait && site.is_long) text += ", then host code";
  return site.scope == kNone ? text : fmt::format("{} in \"{}\"", text, brief_name(timeline, site.scope));
}

std::string Study::cite(Interval time) const {
  cited.push_back({timeline.origin, time});
  return "at " + duration_text(timeline.source.time_into_run(time.begin));
}

std::string Study::cite(const Timed& event, Index row) const {
  const std::string time = cite(event.interval());
  cited.back().kind = timeline.kind(event);
  cited.back().id = row;
  return fmt::format("{} #{} {}", kind_name(timeline.kind(event)), row, time);
}

std::string Study::cite(const Stretch& stretch) const {
  const Interval time{stretch.begin, stretch.end};
  if (stretch.event == kNone) return cite(time);
  if (is_about_work(stretch.cause))
    return cite(timeline.work[stretch.event], timeline.work[stretch.event].row);
  const Call& call = timeline.calls[stretch.event];
  if (call.start <= stretch.begin) return cite(call, call.row);
  return fmt::format("{}, before {} #{}", cite(time), kind_name(timeline.kind(call)), call.row);
}

std::string brief_name(const Timeline& timeline, Index label) {
  const Label& it = timeline.labels[label];
  return it.kind == hind::KERNEL ? function_name(it.name) : clipped(it.name);
}

}  // namespace hindsight
