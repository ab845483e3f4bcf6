#include "analyzer/diff/reservations.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

// Losing more of the kernels' time than this is another job, rather than an optimisation of the same.
constexpr double kMostLostWork = 0.25;

// A sum over rows, and the row that adds the most.
struct Accrued {
  double time = 0;
  double most = 0;
  const Change* largest = nullptr;

  void add(const Change& change, double part) {
    time += part;
    if (part > most) std::tie(most, largest) = std::pair(part, &change);
  }
  std::string name(const Diff& diff) const {
    return is_kernel(largest->part) ? diff.shorten(largest->names[0]).front() : largest->name(0);
  }
};

std::string lost_work(const Diff& diff, double tolerance) {
  const double gpus = std::max(diff.gpus_per_run, 1.0);
  Accrued lost;
  double all = 0;
  for (const Change& change : diff.changes) {
    if (change.part > Part::graph || change.outside_steps) continue;
    const auto& [before, after] = change.amounts;
    all += before.total / gpus;
    if (!change.matched()) lost.add(change, -change.delta() / gpus);
    if (change.count_changed) lost.add(change, (before.count - after.count) * before.mean() / gpus);
  }
  if (lost.time <= kLeastEffect * diff.times[0]) return "";
  const double upper = diff.healthy_ratio->high();
  const double saving = lost.time / diff.times[0];
  const bool hides = upper <= 1 + tolerance && upper + saving > 1 + tolerance;
  if (!hides && lost.time < kMostLostWork * all) return "";
  return fmt::format(
      "The after side does less work: {} of the kernels' time is gone, most of all in {}. With it, {} would "
      "be about {}. Check that both sides compute the same result.",
      percent_text(lost.time / all), lost.name(diff), measure_text(diff.measure),
      ratio_text(diff.healthy_ratio->value() + saving));
}

// Such as a final evaluation.
std::string slower_outside_steps(const Diff& diff, const Side& before, double tolerance) {
  Accrued added;
  for (const Change& change : diff.changes) {
    if (change.outside_steps && is_gpu_work(change.part) && change.changed())
      added.add(change, (change.ratio->value() - 1) * change.amounts[0].total);
  }
  double length = 0;
  for (const Run& run : before.runs) length += run.time(Measure::whole_run) / before.runs.size();
  const double time = added.time / std::max(diff.gpus_per_run, 1.0);
  if (time <= tolerance * length) return "";
  return fmt::format(
      "GPU work outside the steps takes {} longer, which is {} of a run. Most of all, {} is {}.",
      duration_text(time), percent_text(time / length), added.name(diff),
      ratio_text(added.largest->ratio->value()));
}

// Compiling slows a step or two. A long stretch of slow steps is a slowdown that happens to come first.
std::string longer_warm_up(const Diff& diff, const Both<Side>& sides, double tolerance) {
  if (diff.measure != Measure::step) return "";
  const auto mean = [&](int side, int64_t Gpu::*figure) {
    double sum = 0;
    for (const Run& run : sides[side].runs) sum += run.mean(Measure::step, figure);
    return sum / sides[side].runs.size();
  };
  constexpr double kFewestMore = 4;
  constexpr double kLeastShareMore = 0.15;
  const Both<double> warm_up{mean(0, &Gpu::warm_up_steps), mean(1, &Gpu::warm_up_steps)};
  const double steps = warm_up[1] + mean(1, &Gpu::steady_steps);
  const double added = mean(1, &Gpu::cold_time) - mean(0, &Gpu::cold_time);
  if (warm_up[1] - warm_up[0] < std::max(kFewestMore, kLeastShareMore * steps) ||
      added <= tolerance * steps * diff.times[0])
    return "";
  return fmt::format(
      "The after side's first {} of {} steps are slower than its later ones, against {} before. They add {}, "
      "which step time leaves out as warm-up.",
      count_text(warm_up[1]), count_text(steps), count_text(warm_up[0]), duration_text(added));
}

std::string recording_on_both_sides(const Both<Side>& sides) {
  std::map<std::string_view, const Recording*> before;
  for (const Run& run : sides[0].runs) {
    for (const Recording* it : run.recordings) before.emplace(it->fingerprint, it);
  }
  const Recording* shared = sides[1].find([&](const Recording& it) {
    const auto found = before.find(it.fingerprint);
    return found != before.end() && found->second->settings == it.settings;
  });
  return shared == nullptr ? "" : fmt::format("Both sides hold the same recording: {}.", shared->file);
}

// One wild run widens the interval more than many more runs would narrow it.
std::string odd_run(const Diff& diff, const Side& side) {
  const std::optional<OddRun> odd =
      find_odd_run(side, 0.1, [&](const Run& run) { return run.time(diff.measure); });
  if (!odd || diff.fleet.nodes.size() > 2) return "";
  return fmt::format("{} takes {} against the other runs {}, which widens the interval.",
                     odd->run->recordings.front()->file, ratio_text(odd->value / odd->usual), side.label);
}

std::string uneven_gpus(const Diff& diff, const Both<Side>& sides) {
  if (diff.gpus_per_run < 2) return "";
  Both<std::vector<double>> imbalance;
  for (const int side : {0, 1}) {
    for (const Run& run : sides[side].runs) {
      const std::vector<Run::Timed> gpus = run.gpus(diff.measure);
      double most = 0;
      double sum = 0;
      for (const Run::Timed& it : gpus) {
        const double time = it.sum(Part::kernel, diff.measure, &Tally::total);
        most = std::max(most, time);
        sum += time;
      }
      imbalance[side].push_back(sum > 0 ? most * gpus.size() / sum : 0);
    }
  }
  const Design& design = diff.fleet.healthy;
  const std::optional<Ratio> ratio = estimate(design, imbalance, {diff.noise_floor});
  if (!ratio || !ratio->exceeds(2 * kLeastEffect)) return "";
  return fmt::format(
      "The busiest GPU's kernels take {} against the average GPU's, and took {} before. Where the others "
      "wait for it, that shows as communication, synchronisation or unexplained time.",
      ratio_text(design.mean(1, imbalance[1])), ratio_text(design.mean(0, imbalance[0])));
}

// The largest kernels then lead the findings, though they are no more to blame than the rest.
std::string uniform_change(const Diff& diff) {
  constexpr size_t kFewestKernels = 5;
  if (!diff.changed() || diff.causes.empty() || diff.causes.front().id != "kernel-speed") return "";
  std::vector<double> changes;
  for (const Change& it : diff.changes) {
    if (it.part == Part::kernel && it.ratio && !it.outside_steps) changes.push_back(it.ratio->change);
  }
  if (changes.size() < kFewestKernels) return "";
  std::ranges::sort(changes);
  const double median = changes[changes.size() / 2];
  const auto is_near = [&](double change) { return std::abs(change - median) < std::abs(median) / 2; };
  const size_t alike = std::ranges::count_if(changes, is_near);
  if (5 * alike < 4 * changes.size() || !is_near(diff.healthy_ratio->change)) return "";
  return fmt::format(
      "{} of {} kernels changed alike, by about {}. That points to the GPU's clocks, power or sharing more "
      "than to any one of them.",
      alike, changes.size(), ratio_text(std::exp(median)));
}

std::vector<std::string> without_empty(std::vector<std::string> texts) {
  std::erase(texts, "");
  return texts;
}

}  // namespace

void add_reservations(Diff& diff, const Both<Side>& sides, double tolerance) {
  diff.reservations = without_empty({recording_on_both_sides(sides), lost_work(diff, tolerance),
                                     slower_outside_steps(diff, sides[0], tolerance),
                                     longer_warm_up(diff, sides, tolerance)});
}

std::vector<std::string> hints(const Diff& diff, const Both<Side>& sides) {
  return without_empty(
      {odd_run(diff, sides[0]), odd_run(diff, sides[1]), uneven_gpus(diff, sides), uniform_change(diff)});
}

}  // namespace hindsight::diff
