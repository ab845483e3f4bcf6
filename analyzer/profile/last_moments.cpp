#include "analyzer/profile/last_moments.h"

#include <map>

#include "analyzer/profile/study.h"

namespace hindsight {
namespace {

constexpr size_t kLastKernels = 8;
constexpr size_t kMostOpen = 64;

Moment moment_of(const Timeline& timeline, const Timed& event, Index id, int64_t duration,
                 Index scope = kNone) {
  return {timeline.kind(event),
          timeline.role(event),
          brief_name(timeline, event.label),
          timeline.tracks[event.track],
          id,
          event.start,
          duration,
          scope == kNone ? "" : brief_name(timeline, timeline.scopes[scope].label)};
}

Moment moment_of(const Timeline& timeline, const Work& work) {
  return moment_of(timeline, work, work.row, work.length(), timeline.scope_of(work));
}

// Keeps the work that ended last. It is offered latest first, so most is turned away at once.
void keep_last(std::vector<const Work*>& kept, const Work& work) {
  if (kept.size() == kLastKernels && work.end <= kept.front()->end) return;
  kept.insert(std::ranges::lower_bound(kept, work.end, {}, &Work::end), &work);
  if (kept.size() > kLastKernels) kept.erase(kept.begin());
}

void trace_failure(const Timeline& timeline, const Incomplete& failure, LastMoments& last) {
  const auto is_ours = [&](const Timed& it) { return timeline.tracks[it.track].pid == last.pid; };
  last.failure = moment_of(timeline, failure, failure.row, failure.length());
  last.status = failure.status;
  // A wait for one stream clears only that stream, so what was still running after it stays a suspect.
  int64_t cleared = INT64_MIN;
  for (size_t left = timeline.calls.size(); left > 0 && !last.last_good_wait; --left) {
    const Call* call = &timeline.calls[left - 1];
    const Role role = timeline.role(*call);
    if (call->row == failure.row && call->label == failure.label && call->scope != kNone)
      last.failure->inside = brief_name(timeline, timeline.scopes[call->scope].label);
    if (call->end > failure.start || call->start >= failure.start || !is_ours(*call) ||
        (role != Role::wait && role != Role::blocking_copy))
      continue;
    last.last_good_wait = moment_of(timeline, *call, call->row, call->length(), call->scope);
    cleared = call->end;
  }
  std::vector<const Work*> latest;
  for (size_t left = timeline.work.size(); left > 0; --left) {
    const Work* work = &timeline.work[left - 1];
    if (work->end <= cleared || timeline.launch_time(*work) > failure.end || !is_ours(*work) ||
        timeline.role(*work) >= Role::copy)
      continue;
    ++last.in_flight_count;
    keep_last(latest, *work);
  }
  for (const Work* work : latest) last.in_flight.push_back(moment_of(timeline, *work));
  size_t without_end = 0;
  for (const Incomplete& it : timeline.unfinished) {
    if (timeline.kind(it) != hind::KERNEL || !is_ours(it) || it.start > failure.end) continue;
    if (it.status == kUntimed && it.start <= cleared) continue;
    ++last.in_flight_count;
    if (++without_end <= kLastKernels) last.in_flight.push_back(moment_of(timeline, it, it.row, it.status));
  }
}

}  // namespace

std::optional<int64_t> rank_of_process(const hind::Facts& facts, int64_t pid) {
  for (const hind::Process& process : facts.process()) {
    if (process.pid() == pid && process.has_rank()) return process.rank();
  }
  return facts.run().has_rank() ? std::optional(facts.run().rank()) : std::nullopt;
}

std::vector<LastMoments> last_moments(const Timeline& timeline) {
  struct Process {
    LastMoments last;
    std::vector<const Work*> kernels;
    std::vector<const Incomplete*> open;
    int64_t host_progress = INT64_MIN;
  };
  std::map<int64_t, Process> processes;
  std::vector<Process*> of_track(timeline.tracks.size());
  const auto process_of = [&](const Timed& event) -> Process& {
    Process*& process = of_track[event.track];
    return *(process != nullptr ? process : process = &processes[timeline.tracks[event.track].pid]);
  };
  for (size_t at = timeline.work.size(); at-- > 0;) {
    const Work& work = timeline.work[at];
    Process& process = process_of(work);
    process.last.last_progress = std::max(process.last.last_progress, work.end);
    if (timeline.role(work) == Role::communication) ++process.last.collectives_started;
    if (timeline.role(work) >= Role::copy) continue;
    keep_last(process.kernels, work);
    process.last.last_launch = std::max(process.last.last_launch, timeline.launch_time(work));
  }
  for (const Call& call : timeline.calls) process_of(call).host_progress = call.end;
  for (const Incomplete& it : timeline.unfinished) {
    Process& process = process_of(it);
    if (timeline.role(it) == Role::communication) ++process.last.collectives_started;
    if (it.status != kUnfinished) continue;
    process.open.push_back(&it);
    process.host_progress = std::max(process.host_progress, it.start);
  }

  std::vector<LastMoments> all;
  for (auto& [pid, process] : processes) {
    LastMoments& last = all.emplace_back(std::move(process.last));
    last.origin = timeline.origin;
    last.pid = pid;
    last.rank = rank_of_process(timeline.source.facts, pid);
    if (last.last_progress == INT64_MIN) last.last_progress = process.host_progress;
    for (const Work* work : process.kernels) last.last_kernels.push_back(moment_of(timeline, *work));
    std::vector<const Incomplete*>& open = process.open;
    last.open_count = std::ssize(open);
    if (open.size() > kMostOpen) open.erase(open.begin() + kMostOpen / 2, open.end() - kMostOpen / 2);
    for (const Incomplete* it : open) last.open.push_back(moment_of(timeline, *it, it->row, kUnfinished));
    const auto failure = std::ranges::find(
        timeline.fatal_calls, pid, [&](const Incomplete& it) { return timeline.tracks[it.track].pid; });
    if (failure != timeline.fatal_calls.end()) trace_failure(timeline, *failure, last);
  }
  return all;
}

}  // namespace hindsight
