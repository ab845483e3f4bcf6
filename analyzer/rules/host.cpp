// Rules about a host that cannot keep the GPU supplied.

#include <fmt/format.h>

#include "analyzer/rules/lane_rules.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

// A longer gap is the host doing something else, not the cost of a launch.
constexpr int64_t kLongestLaunchGap = 500'000;

std::string input_advice(const Study& study) {
  return advice_for(study,
                    "Load and prepare data ahead of time, on other threads. If they cannot keep up, look at "
                    "storage and decoding.",
                    "raise the DataLoader's num_workers and set pin_memory.");
}

std::string per_step(const Study& study, int64_t steady_time) {
  const size_t steps = study.steps.size() - study.steps.first_steady;
  return fmt::format("{} of an average {} step", duration_text(1.0 * steady_time / steps),
                     duration_text(1.0 * study.steady.length() / steps));
}

// Long pauses that end with an upload, which is what unannotated input looks like.
struct PausesBeforeUploads {
  int64_t time = 0;
  int64_t count = 0;
  int64_t longest = 0;
  const Work* after_longest = nullptr;
};

PausesBeforeUploads pauses_before_uploads(const Study& study) {
  const Timeline& timeline = study.timeline;
  PausesBeforeUploads pauses;
  // If the program has named what it does in its pauses, there is no need to guess.
  const auto longest = std::ranges::find_if(study.idle, [](const Tally& it) { return it.site.is_long; });
  if (longest != study.idle.end() && longest->site.scope != kNone &&
      timeline.labels[longest->site.scope].name != study.steps.name)
    return pauses;
  for (const BulkCopy& copy : study.bulk_copies) {
    const Work& work = timeline.work[copy.work];
    if (timeline.details[work.detail].transfer.direction != hind::HOST_TO_DEVICE || work.call == kNone ||
        work.call == 0 || copy.work == study.lane.first_work || work.start < study.steady.begin ||
        work.start >= study.steady.end)
      continue;
    // The host must have been outside CUDA since the GPU ran dry.
    constexpr Index kFewCalls = 8;
    int64_t pause = 0;
    const int64_t dry = timeline.work[copy.work - 1].end;
    for (Index at = work.call; at > 0 && work.call - at < kFewCalls; --at)
      pause = std::max(pause, timeline.calls[at].start - std::max(dry, timeline.calls[at - 1].end));
    if (pause <= kLongestLaunchGap) continue;
    pauses.time += pause;
    ++pauses.count;
    if (pause > pauses.longest) std::tie(pauses.longest, pauses.after_longest) = std::pair(pause, &work);
  }
  const auto steps = static_cast<int64_t>(study.steps.size() - study.steps.first_steady);
  return pauses.count >= 2 && 2 * pauses.count >= steps ? pauses : PausesBeforeUploads();
}

bool names_its_input(const Study& study) {
  return std::ranges::find(study.timeline.labels, Role::input, &Label::role) != study.timeline.labels.end();
}

// Launches in a row that each found the GPU waiting.
struct Burst {
  const Work* first = nullptr;
  int64_t launches = 0;
  int64_t late = 0;
  int64_t idle = 0;
  int64_t busy = 0;

  bool qualifies() const { return late >= 8 && 2 * late >= launches && 4.0 * idle >= busy; }
};

}  // namespace

std::optional<Finding> input_starvation(const Study& study, const LaneProfile&) {
  if (!study.lane.has_work()) return std::nullopt;
  if (!names_its_input(study)) {
    const PausesBeforeUploads pauses = pauses_before_uploads(study);
    auto finding = finding_at_stake(study, "input-starvation", pauses.time);
    if (!finding) return finding;
    finding->title = "The GPU probably waits for input, for " + time_and_share(study, pauses.time);
    finding->evidence = {fmt::format(
        "The host pauses {} and then uploads data: {}; the longest is {}, before {}",
        counted(pauses.count, "time"), per_step(study, pauses.time), duration_text(pauses.longest),
        study.cite(*pauses.after_longest, pauses.after_longest->row))};
    finding->advice = input_advice(study);
    return finding;
  }
  const auto is_input = [](const Tally& it) { return it.site.cause == Cause::input; };
  const Places places = places_where(study.idle, is_input);
  auto finding = finding_at_stake(study, "input-starvation", places.time);
  if (!finding) return finding;
  finding->title = "The GPU waits for input for " + time_and_share(study, places.time);
  cite_places(study, places, *finding);
  if (const int64_t on_path = places_where(study.path, is_input).steady_time; on_path > 0)
    finding->evidence.push_back("Loading holds up the host for " + per_step(study, on_path));
  finding->advice = input_advice(study);
  return finding;
}

std::optional<Finding> host_pauses(const Study& study, const LaneProfile&) {
  // A pause that happens once is set-up, or shows as an outlier step.
  const Places places = places_where(study.idle, [](const Tally& it) {
    return it.site.cause == Cause::host && it.site.is_long && it.count >= 2;
  });
  const int64_t input = names_its_input(study) ? 0 : pauses_before_uploads(study).time;
  auto finding = finding_at_stake(study, "host-pauses", 2.0 * input < places.time ? places.time : 0);
  if (!finding) return finding;
  finding->title =
      "The GPU stands idle while the host works outside CUDA, for " + time_and_share(study, places.time);
  cite_places(study, places, *finding);
  finding->advice =
      "Move that work to another thread, or queue GPU work before it. A CPU profiler or more ranges will "
      "show what it is.";
  return finding;
}

std::optional<Finding> launch_bound(const Study& study, const LaneProfile&) {
  const Timeline& timeline = study.timeline;
  const auto only_launches_between = [&](Index from, Index to) {
    constexpr Index kMostCalls = 64;
    if (from == kNone || to - std::min(from, to) > kMostCalls) return false;
    for (Index at = from; at < to; ++at) {
      const Role role = timeline.role(timeline.calls[at]);
      const bool breaks = role == Role::wait || role == Role::blocking_copy || role == Role::allocate ||
                          role == Role::release || role == Role::load;
      if (breaks && study.lane.fed_by[timeline.calls[at].track]) return false;
    }
    return true;
  };
  Burst all;
  Burst longest;
  Burst burst;
  int64_t bursts = 0;
  const auto end_burst = [&] {
    if (burst.qualifies()) {
      ++bursts;
      all = {nullptr, all.launches + burst.launches, 0, all.idle + burst.idle, all.busy + burst.busy};
      if (burst.idle > longest.idle) longest = burst;
    }
    burst = {};
  };
  int64_t busy_until = INT64_MIN;
  Index last_call = kNone;
  for (const Work& work : timeline.work_of(study.lane)) {
    const int64_t gap = busy_until == INT64_MIN ? 0 : work.start - busy_until;
    const bool single = work.call != kNone && timeline.role(timeline.calls[work.call]) != Role::graph_launch;
    if (!single || gap > kLongestLaunchGap || work.length() > kLongestLaunchGap ||
        !only_launches_between(last_call, work.call)) {
      end_burst();
    } else {
      // A launch takes some microseconds to reach the GPU, so one that returned just in time was late too.
      constexpr int64_t kLaunchLatency = 5'000;
      const bool late = gap > 0 && timeline.calls[work.call].end + kLaunchLatency > busy_until;
      burst = {burst.first != nullptr ? burst.first : &work, burst.launches + 1, burst.late + (late ? 1 : 0),
               burst.idle + (late ? gap : 0), burst.busy + work.length()};
    }
    busy_until = std::max(busy_until, work.end);
    last_call = work.call;
  }
  end_burst();

  auto finding = finding_at_stake(study, "launch-bound", all.idle);
  if (!finding) return finding;
  finding->title = "Kernels finish faster than the host launches them, which idles the GPU for " +
                   time_and_share(study, all.idle);
  finding->evidence = {
      fmt::format("{} launches in {} ran for {} each, with {} idle between them", count_text(all.launches),
                  bursts == 1 ? "1 stretch" : count_text(bursts) + " stretches",
                  duration_text(1.0 * all.busy / all.launches), duration_text(1.0 * all.idle / all.launches)),
      fmt::format("The worst has {} launches and {} idle, from {}", count_text(longest.launches),
                  duration_text(longest.idle), study.cite(*longest.first, longest.first->row))};
  if (timeline.source.events[hind::PYTHON_CALL] > 0)
    finding->evidence.emplace_back("Python calls were traced too, which slows the host");
  finding->advice = advice_for(study,
                               "Capture these stretches as CUDA graphs, fuse the kernels, or give each more "
                               "work. Tracing slows launches, so the gain without it is smaller.",
                               "try torch.compile with mode=\"reduce-overhead\".");
  return finding;
}

}  // namespace hindsight
