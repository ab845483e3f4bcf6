// Rules about steps that differ from the rest, and about what the timeline cannot explain.

#include <fmt/format.h>

#include "analyzer/profile/step_rows.h"
#include "analyzer/rules/lane_rules.h"
#include "analyzer/units.h"

namespace hindsight {

std::optional<Finding> outlier_steps(const Study& study, const LaneProfile&) {
  const Steps& steps = study.steps;
  double excess = 0;
  for (const size_t step : study.outlier_steps) excess += steps.length(step) - study.steady_step.median;
  auto finding = finding_at_stake(study, "outlier-steps", static_cast<int64_t>(excess));
  if (!finding) return finding;
  const size_t count = study.outlier_steps.size();
  finding->title =
      fmt::format("{} of {} steps {} far longer than the usual {}, adding {}", count_text(count),
                  count_text(steps.size()), count == 1 ? "takes" : "take",
                  duration_text(study.steady_step.median), time_and_share(study, *finding->stake_ns));
  for (const OddStep& odd : study.outliers) {
    finding->evidence.push_back(
        fmt::format("Step {} {} takes {}: {}", odd.step,
                    study.cite(Interval{steps.bounds[odd.step], steps.bounds[odd.step + 1]}),
                    duration_text(steps.length(odd.step)), reasons_text(study, odd)));
  }
  finding->advice = "`hindsight stats steps` lists them all. Steps count from 0.";
  const std::vector<size_t>& all = study.outlier_steps;
  const auto uneven = [&](size_t left, size_t right) { return right - left != all[1] - all[0]; };
  if (count >= 3 && all[1] - all[0] > 1 && std::ranges::adjacent_find(all, uneven) == all.end()) {
    finding->severity = hind::Note::INFO;
    finding->evidence.resize(1);
    finding->evidence.push_back(
        fmt::format("They come every {} steps, as accumulated updates, logging, evaluation or checkpoints do",
                    all[1] - all[0]));
  }
  return finding;
}

std::optional<Finding> steps_slow_down(const Study& study, const LaneProfile&) {
  auto finding = finding_at_stake(study, "steps-slow-down", study.slowdown ? study.slowdown->excess : 0);
  if (!finding) return finding;
  const size_t first = study.slowdown->step;
  const Interval later{study.steps.bounds[first], study.steps.bounds.back()};
  finding->title =
      fmt::format("From step {} on, a step takes {} instead of {}, adding {}", first,
                  duration_text(1.0 * later.length() / (study.steps.size() - first)),
                  duration_text(study.steady_step.median), time_and_share(study, study.slowdown->excess));
  finding->evidence = {
      fmt::format("Starting {}: {}", study.cite(later), reasons_text(study, *study.slowdown))};
  finding->advice =
      "If the work did not grow, look for heat, a neighbour on the GPU or host, or memory filling up.";
  return finding;
}

std::optional<Finding> mostly_idle(const Study& study, int64_t explained) {
  const int64_t idle = study.breakdown.idle.total() - study.breakdown.idle[Cause::unknown];
  if (study.share(idle) < 0.3 || 2.0 * explained >= idle) return std::nullopt;
  auto finding = finding_at_stake(study, "mostly-idle", idle < 1'000'000 ? 0 : idle - explained);
  if (!finding) return finding;
  finding->title = "The GPU is idle for " + time_and_share(study, idle);
  cite_places(study,
              places_where(study.idle, [](const Tally& it) { return it.site.cause != Cause::unknown; }),
              *finding);
  finding->advice =
      "These are the largest causes. If they are set-up that happens once, record a later or longer part of "
      "the run.";
  return finding;
}

std::optional<Finding> warm_up(const Study& study, const LaneProfile&) {
  if (!study.warm_up || study.warm_up->excess < study.steady_step.median / 2) return std::nullopt;
  auto finding = finding_at_stake(study, "warm-up", study.warm_up->excess);
  if (!finding) return finding;
  const size_t count = study.steps.first_steady;
  finding->severity = hind::Note::INFO;
  finding->title = fmt::format("The first {} {} longer than steady ones",
                               count == 1 ? "step takes" : count_text(count) + " steps take",
                               duration_text(study.warm_up->excess));
  finding->evidence = {fmt::format("Starting {}: {}",
                                   study.cite(Interval{study.steps.bounds.front(), study.steady.begin}),
                                   reasons_text(study, *study.warm_up))};
  finding->advice = "Leave warm-up out of any timing. The steady figures here and in `diff` already do.";
  return finding;
}

std::optional<Finding> launches_missing(const Study& study, const LaneProfile&) {
  const int64_t time = study.breakdown.idle[Cause::unknown];
  const std::span<const Work> all = study.timeline.work_of(study.lane);
  const auto unlinked = std::ranges::count(all, kNone, &Work::call);
  if (study.share(time) < 0.1) return std::nullopt;
  return Finding{"launches-missing",
                 hind::Note::INFO,
                 fmt::format("{} of idle time cannot be explained", duration_text(time)),
                 {fmt::format("{} of {} kernels and copies have no recorded launch", count_text(unlinked),
                              count_text(all.size()))},
                 "Trace CUDA calls as well as GPU work, and start before the work is launched."};
}

}  // namespace hindsight
