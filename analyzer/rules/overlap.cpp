// Rules about work that could run side by side and does not.

#include <fmt/format.h>

#include "analyzer/rules/lane_rules.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

// Work that starts this soon after other work ends was waiting for it.
constexpr int64_t kHandOver = 30'000;

enum class Obstacle { pageable, default_stream, issue_order, synchronisation, copy_engine, none };

struct Explanation {
  const char* reason;
  const char* advice;
};

constexpr std::array<Explanation, 5> kExplanations{{
    {"the host memory is pageable",
     "Pin it with cudaMallocHost or cudaHostRegister. A copy of pageable memory blocks the host even through "
     "cudaMemcpyAsync."},
    {"they use the default stream",
     "Work in the legacy default stream runs alone. Give the copies and the kernels streams of their own."},
    {"of the order in which they are issued",
     "Work in one stream runs in order, and a copy engine serves copies in the order of issue. Cut the data "
     "into chunks, and issue each chunk's copy and kernel into one of several streams."},
    {"the host waits between them",
     "A synchronisation or blocking copy stands between each copy and the next kernel. Issue both first, and "
     "order them with cudaStreamWaitEvent."},
    {"the GPU has one copy engine",
     "Copies in the two directions queue behind each other. Issue all the uploads, then the kernels, then "
     "the downloads."},
}};

// Whether a wait or a blocking copy was called from one call up to another.
class Waits {
 public:
  Waits(const Timeline& timeline, const Lane& lane) {
    for (Index at = 0; at < timeline.calls.size(); ++at) {
      const Role role = timeline.role(timeline.calls[at]);
      if ((role == Role::wait || role == Role::blocking_copy) && lane.fed_by[timeline.calls[at].track])
        calls_.push_back(at);
    }
  }

  bool between(Index from, Index to) const {
    const auto next = std::ranges::lower_bound(calls_, from);
    return next != calls_.end() && *next < to;
  }

 private:
  std::vector<Index> calls_;
};

// The nearest kernel before or after, by start.
const Work* kernel_beside(const Study& study, Index at, int step) {
  constexpr int kFarthest = 64;
  for (int64_t it = int64_t{at} + step;
       it >= study.lane.first_work && it < study.lane.end_work && std::abs(it - at) <= kFarthest;
       it += step) {
    if (study.timeline.role(study.timeline.work[it]) == Role::compute) return &study.timeline.work[it];
  }
  return nullptr;
}

Obstacle obstacle_to(const Study& study, const Waits& waits, Index at) {
  const Timeline& timeline = study.timeline;
  const Work& copy = timeline.work[at];
  const Work* before = kernel_beside(study, at, -1);
  const Work* after = kernel_beside(study, at, 1);
  const int64_t direction = timeline.details[copy.detail].transfer.direction;
  const bool upload = direction == hind::HOST_TO_DEVICE || direction == hind::HOST_TO_ARRAY;
  // An upload could hide behind the kernel before it, and a download behind the one after.
  const Work* kernel = upload ? before : after;
  if (uses_pageable_memory(timeline, copy)) return kernel != nullptr ? Obstacle::pageable : Obstacle::none;

  const auto share_the_engine = [&](const Work& first, const Work& second) {
    return timeline.role(first) == Role::copy && timeline.role(second) == Role::copy &&
           first.track != second.track &&
           timeline.details[first.detail].transfer.direction !=
               timeline.details[second.detail].transfer.direction &&
           timeline.launch_time(second) < first.end && second.start >= first.end &&
           second.start - first.end < kHandOver;
  };
  if (study.lane.device.copy_engines() == 1 &&
      ((at > study.lane.first_work && share_the_engine(timeline.work[at - 1], copy)) ||
       (at + 1 < study.lane.end_work && share_the_engine(copy, timeline.work[at + 1]))))
    return Obstacle::copy_engine;
  if (kernel == nullptr) return Obstacle::none;
  if (copy.call != kNone && timeline.role(timeline.calls[copy.call]) == Role::blocking_copy)
    return is_default_stream(timeline, copy) ? Obstacle::default_stream : Obstacle::synchronisation;
  const auto [first, second] = std::minmax(copy.call, kernel->call);
  if (kernel->track == copy.track)
    return is_default_stream(timeline, copy) ? Obstacle::default_stream : Obstacle::issue_order;
  if (second != kNone && waits.between(first, second)) return Obstacle::synchronisation;
  // It is held up only if it had been issued while the other was running. Otherwise the host was late.
  const Work& later = upload ? copy : *kernel;
  if (timeline.launch_time(later) > (upload ? *kernel : copy).end) return Obstacle::none;
  return is_default_stream(timeline, copy) || is_default_stream(timeline, *kernel) ? Obstacle::default_stream
                                                                                   : Obstacle::issue_order;
}

}  // namespace

std::optional<Finding> copies_do_not_overlap(const Study& study, const LaneProfile&) {
  const Timeline& timeline = study.timeline;
  // The question is asked by someone who meant them to overlap, and so copies asynchronously.
  const auto asynchronous = std::ranges::count_if(study.bulk_copies, [&](const BulkCopy& it) {
    const Index call = timeline.work[it.work].call;
    return call != kNone && timeline.role(timeline.calls[call]) == Role::async_copy;
  });
  if (asynchronous < 3) return std::nullopt;

  struct Blocked {
    int64_t time = 0;
    int64_t count = 0;
    const BulkCopy* worst = nullptr;
  };
  std::array<Blocked, kExplanations.size()> blocked;
  const Waits waits(timeline, study.lane);
  int64_t total = 0;
  int64_t count = 0;
  for (const BulkCopy& copy : study.bulk_copies) {
    if (2.0 * copy.exposed < timeline.work[copy.work].length()) continue;
    const Obstacle obstacle = obstacle_to(study, waits, copy.work);
    if (obstacle == Obstacle::none) continue;
    Blocked& it = blocked[static_cast<size_t>(obstacle)];
    it = {it.time + copy.exposed, it.count + 1,
          it.worst == nullptr || copy.exposed > it.worst->exposed ? &copy : it.worst};
    total += copy.exposed;
    ++count;
  }
  const int64_t free_compute =
      study.breakdown.compute - (study.breakdown.copy - study.breakdown.exposed_copy);
  auto finding =
      finding_at_stake(study, "copies-do-not-overlap", count >= 2 ? std::min(total, free_compute) : 0);
  if (!finding) return finding;
  const size_t main = std::ranges::max_element(blocked, {}, &Blocked::time) - blocked.begin();
  finding->title = fmt::format("Copies and kernels do not overlap, because {}: up to {} could be hidden",
                               kExplanations[main].reason, time_and_share(study, *finding->stake_ns));
  for (size_t at = 0; at < blocked.size(); ++at) {
    if (blocked[at].time <= total / 10) continue;
    const Work& worst = timeline.work[blocked[at].worst->work];
    finding->evidence.push_back(
        fmt::format("{} of {} large copies ran alone, for {}, because {}; the longest is {}",
                    count_text(blocked[at].count), count_text(study.bulk_copies.size()),
                    duration_text(blocked[at].time), kExplanations[at].reason, study.cite(worst, worst.row)));
  }
  finding->advice = kExplanations[main].advice;
  return finding;
}

std::optional<Finding> default_stream(const Study& study, const LaneProfile&) {
  const Timeline& timeline = study.timeline;
  std::vector<signed char> is_default(timeline.tracks.size(), -1);
  std::array<int64_t, 2> busy_until{INT64_MIN, INT64_MIN};
  const Work* last = nullptr;
  const Work* worst = nullptr;
  int64_t worst_wait = 0;
  int64_t stake = 0;
  int64_t count = 0;
  for (const Work& work : timeline.work_of(study.lane)) {
    if (timeline.tracks[work.track].pid != study.lane.pid || timeline.tracks[work.track].stream == kMissing)
      continue;
    signed char& side = is_default[work.track];
    if (side < 0) side = static_cast<signed char>(is_default_stream(timeline, work));
    // Streams that do not block against the default one, as PyTorch's, show it by overlapping with it.
    if (work.start + kHandOver < busy_until[1 - side]) return std::nullopt;
    busy_until[side] = std::max(busy_until[side], work.end);
    if (last != nullptr && is_default[last->track] != side && work.call != kNone &&
        work.start - last->end < kHandOver) {
      const int64_t own_turn = work.previous == kNone ? INT64_MIN : timeline.work[work.previous].end;
      const int64_t waited =
          Interval{std::max({timeline.calls[work.call].end, own_turn, last->start}), last->end}.length();
      const int64_t lost = std::min(waited, work.length());
      stake += lost;
      count += lost > 0 ? 1 : 0;
      if (lost > worst_wait) std::tie(worst, worst_wait) = std::pair(&work, lost);
    }
    if (last == nullptr || work.end > last->end) last = &work;
  }
  // A program that orders its streams with events means them to take turns.
  const auto event_waits = std::ranges::count_if(
      timeline.calls, [&](const Call& it) { return timeline.role(it) == Role::stream_wait; });
  auto finding = finding_at_stake(study, "default-stream", count >= 2 && 4 * event_waits < count ? stake : 0);
  if (!finding) return finding;
  finding->title = "The legacy default stream makes the other streams take turns, for up to " +
                   time_and_share(study, stake);
  finding->evidence = {fmt::format(
      "Work was launched and ready, but waited across the default stream {}; the worst is {}, {}",
      counted(count, "time"), brief_name(timeline, worst->label), study.cite(*worst, worst->row))};
  finding->advice =
      "Launch that work into a stream of its own, create the streams with cudaStreamNonBlocking, or compile "
      "with --default-stream per-thread. Add events wherever the order was relied on.";
  return finding;
}

std::optional<Finding> held_work(const Study& study, const LaneProfile&) {
  constexpr int64_t kLongerThanAnyLaunch = 500'000;
  const Timeline& timeline = study.timeline;
  int64_t total = 0;
  int64_t count = 0;
  int64_t longest = 0;
  const Work* worst = nullptr;
  int64_t busy_until = INT64_MAX;
  for (const Work& work : timeline.work_of(study.lane)) {
    const int64_t held =
        work.call == kNone
            ? 0
            : Interval{std::max(busy_until, timeline.calls[work.call].end), work.start}.length();
    busy_until = busy_until == INT64_MAX ? work.end : std::max(busy_until, work.end);
    if (held < kLongerThanAnyLaunch ||
        timeline.awaited_until(&work - timeline.work.begin()) > work.start - kLongerThanAnyLaunch)
      continue;
    total += held;
    ++count;
    if (held > longest) std::tie(longest, worst) = std::pair(held, &work);
  }
  auto finding = finding_at_stake(study, "held-work", count >= 2 ? total : 0);
  if (!finding) return finding;
  finding->title =
      "Launched work does not start though the GPU seems idle, for " + time_and_share(study, total);
  const std::string gap = study.cite(Interval{worst->start - longest, worst->start});
  finding->evidence = {fmt::format("It happens {}; the longest is {} {}, before {}, {}",
                                   counted(count, "time"), duration_text(longest), gap,
                                   brief_name(timeline, worst->label), study.cite(*worst, worst->row))};
  finding->advice =
      "It may be waiting for another program on the GPU, an event on another GPU, a host callback, or work "
      "that the trace left out.";
  return finding;
}

std::optional<Finding> exposed_communication(const Study& study, const LaneProfile&) {
  const Breakdown& breakdown = study.breakdown;
  // Communication costs nothing while the host has nothing else for the GPU. It does if compute was queued
  // behind it.
  int64_t queued_behind = 0;
  int64_t compute_end = INT64_MIN;
  Interval communicating;
  for (const Work& work : study.timeline.work_of(study.lane)) {
    const Role role = study.timeline.role(work);
    if (role == Role::communication)
      communicating = {work.start > communicating.end ? work.start : communicating.begin,
                       std::max(communicating.end, work.end)};
    if (role != Role::compute) continue;
    queued_behind += Interval{std::max({compute_end, communicating.begin, study.timeline.launch_time(work)}),
                              std::min(communicating.end, work.start)}
                         .length();
    compute_end = std::max(compute_end, work.end);
  }
  const int64_t stake = std::min(breakdown.exposed_communication,
                                 std::max(queued_behind, study.path_in_window[Cause::communication]));
  auto finding = finding_at_stake(study, "exposed-communication", stake);
  if (!finding) return finding;
  finding->title =
      "Communication with no compute beside it holds up the GPU for " + time_and_share(study, stake);
  finding->evidence = {
      fmt::format("{} of {} of communication overlaps compute",
                  percent_text(1 - 1.0 * breakdown.exposed_communication / breakdown.communication),
                  duration_text(breakdown.communication))};
  cite_places(study,
              places_where(study.path, [](const Tally& it) { return it.site.cause == Cause::communication; }),
              *finding);
  finding->advice =
      "A collective's time includes waiting for the slowest rank: `stats ranks,collectives` on all ranks "
      "tells the two apart. To hide the transfer, start it sooner, asynchronously, while other work remains.";
  return finding;
}

}  // namespace hindsight
