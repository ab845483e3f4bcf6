#include "analyzer/diff/diff.h"

#include <fmt/format.h>

#include <set>

#include "analyzer/diff/attribution.h"
#include "analyzer/diff/comparability.h"
#include "analyzer/diff/evidence.h"
#include "analyzer/diff/findings.h"
#include "analyzer/diff/gate.h"
#include "analyzer/diff/reservations.h"
#include "analyzer/diff/totals.h"
#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

constexpr double kDefaultTolerance = 0.05;

using Recordings = Both<std::span<const Recording>>;
using ByRun = Both<std::vector<double>>;

// Traced times are compared if both sides have them. Counter reports beside them then only give evidence.
Both<Side> sides_of(const Recordings& recordings) {
  const auto has = [&](int side, bool replayed) {
    return std::ranges::any_of(
        recordings[side], [&](const Recording& it) { return it.replayed() == replayed && !it.gpus.empty(); });
  };
  const bool prefer_replayed = !(has(0, false) && has(1, false)) && has(0, true) && has(1, true);
  const auto side_of = [&](int side, const char* label) {
    return Side::of(label, recordings[side], prefer_replayed || (!has(side, false) && has(side, true)));
  };
  return {side_of(0, "before"), side_of(1, "after")};
}

Measure first_measure(const Both<Side>& sides) {
  const auto lacks_timeline = [](const Side& side) {
    return side.find([](const Recording& it) { return !it.has_timeline(); }) != nullptr;
  };
  if (std::ranges::any_of(sides, lacks_timeline)) return Measure::kernel_time;
  // A run that died before its steps makes the sides not comparable, but need not spoil the others' tables.
  const auto has_steps = [](const Side& side) {
    return std::ranges::any_of(side.runs, &Run::has_steps) &&
           std::ranges::all_of(side.runs, [](const Run& run) {
             return run.has_steps() || !run.recordings.front()->faults.empty();
           });
  };
  return std::ranges::all_of(sides, has_steps) ? Measure::step : Measure::whole_run;
}

class Differ {
 public:
  Differ(const Recordings& recordings, const Options& options)
      : recordings_(recordings), options_(options), sides_(sides_of(recordings)) {}

  Diff finish() {
    diff_.shorten = options_.shorten;
    diff_.environment = setting_changes(sides_);
    diff_.obstacles = obstacles(sides_, diff_.environment);
    diff_.after_has_dead_run = !diff_.obstacles.empty() && has_dead_run(sides_, 1);
    std::string unequal = compare(first_measure(sides_));
    // Steps that were guessed may be different loops of the same work.
    if (!unequal.empty() && diff_.measure == Measure::step && !steps_are_marked_alike(sides_))
      unequal = compare(Measure::whole_run);
    if (!unequal.empty() && diff_.obstacles.empty()) diff_.obstacles.push_back(unequal);
    if (diff_.measure == Measure::step) add_work_outside_steps();
    if (times_are_of_two_kinds()) forget_times();

    judge_changes(diff_.changes, diff_.noise_floor);
    for (Change& change : diff_.changes) gather_evidence(change, states());
    diff_.counters = compare_kernel_counters(diff_.changes, recordings_, diff_.measure);
    judge();
    explain();
    rank_changes();
    list_runs();
    add_notes();
    check_budgets(diff_, options_);
    return std::move(diff_);
  }

 private:
  template <class Figure>
  ByRun by_run(Figure figure) const {
    ByRun values;
    for (const int side : {0, 1}) {
      for (const Run& run : sides_[side].runs) values[side].push_back(figure(run));
    }
    return values;
  }

  Both<const Profile*> add_profiles(Measure measure) {
    for (const int side : {0, 1})
      diff_.profiles.push_back(std::make_unique<Profile>(sides_[side], design().weights[side], measure));
    return {diff_.profiles.end()[-2].get(), diff_.profiles.back().get()};
  }

  const Design& design() const { return diff_.fleet.healthy; }
  Both<GpuState> states() const { return {profiles_[0]->state, profiles_[1]->state}; }

  // Returns how the sides' work differs, if it does.
  std::string compare(Measure measure) {
    diff_.measure = measure;
    times_ = by_run([&](const Run& run) { return run.time(measure); });
    diff_.fleet = survey_fleet(sides_, times_);
    diff_.noise_floor =
        options_.noise_floor.value_or(design().confounded() ? kDefaultNodeSpread : kDefaultNoiseFloor);
    profiles_ = add_profiles(measure);
    diff_.changes = changes_between(profiles_, design(), diff_.noise_floor);
    diff_.gpus_per_run = std::round(1e6 * (profiles_[0]->gpus + profiles_[1]->gpus) / 2) / 1e6;
    return unequal_work(sides_, measure, profiles_, diff_.changes, diff_.noise_floor);
  }

  // What runs only before or after the steady steps is listed too.
  void add_work_outside_steps() {
    std::set<std::pair<Part, std::string_view>> listed;
    for (const Profile* profile : profiles_) {
      for (const Site& site : profile->sites) listed.emplace(table_of_part(site.part), site.name);
    }
    const auto is_unlisted = [&](const auto& entry) { return !listed.contains(entry.first); };
    if (std::ranges::none_of(profiles_, [&](const Profile* it) {
          return std::ranges::any_of(it->count_by_name, is_unlisted);
        }))
      return;
    const Both<const Profile*> whole = add_profiles(Measure::whole_run);
    for (const int side : {0, 1})
      diff_.profiles.end()[side - 2]->keep([&](const Site& it) {
        return !listed.contains({table_of_part(it.part), it.name});
      });
    for (Change& change : changes_between(whole, design(), diff_.noise_floor)) {
      change.outside_steps = true;
      diff_.changes.push_back(std::move(change));
    }
  }

  bool times_are_of_two_kinds() const {
    const auto replayed = [](const Recording& it) { return it.replayed(); };
    return (sides_[0].find(replayed) == nullptr) != (sides_[1].find(replayed) == nullptr);
  }

  void forget_times() {
    for (Change& change : diff_.changes) change.ratio.reset();
    for (std::vector<double>& times : times_) std::ranges::fill(times, 0);
  }

  std::optional<Ratio> headline_ratio(const Design& over, const ByRun& times) const {
    Noise noise{diff_.noise_floor};
    const ByRun errors = by_run([&](const Run& run) { return run.mean(diff_.measure, &Gpu::step_error); });
    for (const int side : {0, 1}) {
      for (size_t run = 0; run < errors[side].size() && diff_.measure == Measure::step; ++run) {
        if (times_[side][run] > 0)
          noise.within =
              std::hypot(noise.within, over.weights[side][run] * errors[side][run] / times_[side][run]);
      }
    }
    return estimate(over, times, noise);
  }

  void add_doubts() {
    if (const std::vector<std::string> odd = diff_.fleet.names_set_aside(); !odd.empty()) {
      diff_.doubts.push_back(fmt::format(
          "A node effect, unless the version acts on so few nodes: without {}, {} is {}. Repeat both sides "
          "there, or leave those runs out.",
          fmt::join(odd, ", "), measure_text(diff_.measure), interval_text(*diff_.healthy_ratio)));
    }
    Both<double> kernel_time{};
    bool any_alike = false;
    for (const Change& change : diff_.changes) {
      if (!is_kernel(change.part) || change.outside_steps) continue;
      for (const int side : {0, 1}) kernel_time[side] += change.amounts[side].total;
      any_alike = any_alike || change.match < Match::sequence;
    }
    if (kernel_time[0] == 0 || kernel_time[1] == 0) return;
    if (!any_alike) diff_.doubts.emplace_back("The sides share no kernel name or call site.");
    // Start-up can dwarf the GPU's work.
    const double ratio = kernel_time[1] / kernel_time[0];
    if (diff_.measure == Measure::whole_run && !diff_.changed() &&
        std::abs(std::log(ratio)) > std::log1p(diff_.noise_floor)) {
      diff_.doubts.push_back(
          fmt::format("The whole run is about as long, but kernel time went from {} to {} ({}).",
                      duration_text(kernel_time[0]), duration_text(kernel_time[1]), ratio_text(ratio)));
    }
  }

  // A job takes as long as its slowest GPU, which an average over GPUs that do not wait would dilute.
  void judge_slowest_gpu() {
    const std::optional<Ratio> ratio =
        headline_ratio(design(), by_run([&](const Run& run) { return run.slowest_time(diff_.measure); }));
    if (!ratio || ratio->change <= std::max(diff_.healthy_ratio->change, 0.0) + kLeastEffect) return;
    diff_.slowest_gpu_ratio = ratio;
    if (ratio->exceeds(kLeastEffect)) {
      diff_.notes.push_back(fmt::format("On each run's slowest GPU, {} is {}.", measure_text(diff_.measure),
                                        interval_text(*ratio)));
    }
  }

  void judge() {
    diff_.floor_is_given = options_.noise_floor.has_value();
    diff_.has_gpu_work =
        std::ranges::any_of(diff_.changes, [](const Change& it) { return is_gpu_work(it.part); });
    for (const int side : {0, 1}) {
      diff_.times[side] = whole_nanoseconds(diff_.fleet.all.mean(side, times_[side]));
      diff_.run_counts[side] = std::ssize(sides_[side].runs);
    }
    diff_.ratio = headline_ratio(diff_.fleet.all, times_);
    diff_.healthy_ratio = headline_ratio(design(), times_);
    if (!diff_.obstacles.empty() || !diff_.healthy_ratio) return;
    const Ratio& ratio = *diff_.healthy_ratio;
    const double tolerance = step_budget(options_).value_or(kDefaultTolerance);
    diff_.verdict = ratio.verdict(ratio.exceeds(ratio.provisional ? 0 : kLeastEffect), tolerance);
    if (diff_.verdict == Verdict::equivalent && step_budget(options_) &&
        std::abs(ratio.change) > std::log1p(tolerance))
      diff_.verdict = Verdict::inconclusive;
    if (diff_.verdict == Verdict::inconclusive && !ratio.provisional) {
      const double size = std::abs(ratio.change);
      diff_.runs_needed =
          ratio.units_for_margin(std::max(std::log1p(tolerance) - size, size - std::log1p(kLeastEffect)));
    }
    const bool undecided = diff_.verdict == Verdict::inconclusive;
    add_doubts();
    add_reservations(diff_, sides_, tolerance);
    judge_slowest_gpu();
    if (undecided && !step_budget(options_))
      diff_.notes.push_back(more_runs_text(diff_, ratio, diff_.runs_needed));
    if (!diff_.doubts.empty() && diff_.verdict == Verdict::equivalent) diff_.verdict = Verdict::inconclusive;
  }

  std::optional<Finding> cold_finding() {
    const ByRun cold = by_run([](const Run& run) { return run.mean(Measure::step, &Gpu::cold_time); });
    const ByRun loading = by_run([](const Run& run) { return run.mean(Measure::step, &Gpu::cold_loading); });
    for (const int side : {0, 1}) diff_.cold[side] = whole_nanoseconds(design().mean(side, cold[side]));
    // With one step added, a run with no cold cost still has a ratio.
    const ByRun to_first_step = by_run(
        [](const Run& run) { return run.mean(Measure::step, &Gpu::cold_time) + run.time(Measure::step); });
    const std::optional<Ratio> ratio =
        estimate(design(), to_first_step, {kHostNoiseFactor * diff_.noise_floor});
    const int64_t delta = *diff_.cold[1] - *diff_.cold[0];
    constexpr double kLeastColdEffect = 0.25;
    constexpr int64_t kLeastColdDelta = 20'000'000;
    const ByRun lengths = by_run([](const Run& run) { return run.time(Measure::whole_run); });
    const int64_t share_of_run = whole_nanoseconds(
        (design().mean(0, lengths[0]) + design().mean(1, lengths[1])) / 2 * kDefaultTolerance);
    if (!ratio || !ratio->exceeds(kLeastColdEffect) ||
        std::abs(delta) < std::max({std::min(kLeastColdDelta, share_of_run), diff_.times[0], diff_.times[1]}))
      return std::nullopt;
    const double loading_delta = design().mean(1, loading[1]) - design().mean(0, loading[0]);
    const bool is_jit = loading_delta / delta > 0.5;
    return Finding{is_jit ? "jit" : "cold-start", 0, delta,
                   fmt::format("once, before the steady steps: cold cost {} -> {}, {}",
                               duration_text(*diff_.cold[0]), duration_text(*diff_.cold[1]),
                               is_jit ? "in compiling and loading" : "in start-up and warm-up")};
  }

  void explain() {
    if (times_are_of_two_kinds()) return;
    const int64_t healthy_delta =
        whole_nanoseconds(design().mean(1, times_[1])) - whole_nanoseconds(design().mean(0, times_[0]));

    std::vector<Charge> charges = attribute(diff_.changes, profiles_, healthy_delta, diff_.has_gpu_work);
    if (healthy_delta != diff_.delta()) charges.push_back({"node", nullptr, diff_.delta() - healthy_delta});
    write_findings(diff_, charges, diff_.measure == Measure::step ? cold_finding() : std::nullopt, states());
  }

  void rank_changes() {
    constexpr double kShareWorthADoubt = 0.01;
    const double whole = (diff_.times[0] + diff_.times[1]) / 2.0 * std::max(diff_.gpus_per_run, 1.0);
    for (Change& change : diff_.changes) {
      const bool weighs = std::abs(change.delta()) > kShareWorthADoubt * whole && !change.outside_steps;
      // What only some steps run may be missing from a side by chance.
      const bool is_rare = !change.matched() && change.amounts[0].count + change.amounts[1].count < 0.5;
      const bool only_count = is_rare || change.causes == std::vector<std::string>{"count"};
      change.notable = change.changed() || (only_count ? weighs : !change.causes.empty()) ||
                       (weighs && change.verdict == Verdict::inconclusive && is_gpu_work(change.part));
      const bool is_hidden = is_gpu_work(change.part) && change.changed() && !change.outside_steps &&
                             !diff_.causes.empty() &&
                             4 * std::abs(change.charged) * diff_.gpus_per_run < std::abs(change.delta());
      if (is_hidden) {
        change.causes.emplace_back("hidden");
        change.evidence.emplace_back("hidden: off the critical path");
      }
    }
    std::ranges::stable_sort(diff_.changes, std::greater(), [](const Change& it) {
      return std::tuple(-static_cast<int>(table_of_part(it.part)), it.notable, !it.outside_steps,
                        std::abs(it.delta()));
    });
  }

  void list_runs() {
    for (const Side& side : sides_) {
      for (const Run& run : side.runs) {
        RunResult& result = diff_.runs.emplace_back(
            RunResult{side.label, run.recordings.front()->file, std::ssize(run.recordings),
                      whole_nanoseconds(run.time(Measure::whole_run))});
        if (!run.has_steps()) continue;
        const auto mean = [&](int64_t Gpu::*figure) {
          return whole_nanoseconds(run.mean(Measure::step, figure));
        };
        result.step = whole_nanoseconds(run.time(Measure::step));
        result.steady_steps = mean(&Gpu::steady_steps);
        result.warm_up_steps = mean(&Gpu::warm_up_steps);
        result.cold = mean(&Gpu::cold_time);
      }
    }
  }

  void add_notes() {
    const auto add = [&](std::string note) {
      if (!note.empty()) diff_.notes.push_back(std::move(note));
    };
    if (options_.budgets.empty())
      diff_.notes.insert(diff_.notes.begin(), diff_.reservations.begin(), diff_.reservations.end());
    if (!diff_.has_gpu_work && diff_.verdict != Verdict::not_comparable)
      add("Neither side has any GPU work, so this says nothing of the GPU or its driver. `hindsight report` "
          "may say why.");
    const Design& compared = design();
    if (compared.confounded()) {
      const int first = compared.nodes[0].runs[0].empty() ? 1 : 0;
      add(fmt::format(
          "The sides ran on different nodes, {0} and {1}, so this data cannot tell the node from the "
          "version. A run of the before version on {1} would.",
          compared.nodes[first].name, compared.nodes[1 - first].name));
    }
    if (diff_.healthy_ratio && diff_.provisional()) {
      add(fmt::format("Provisional: {} noise is assumed to be {:g}%, not measured.",
                      compared.confounded() ? "node-to-node" : "run-to-run", 100 * diff_.noise_floor));
    }
    if (compared.nodes.size() > 2 || (compared.paired && compared.nodes.size() > 1)) {
      add(fmt::format("Compared {} {}.", compared.paired ? "in pairs on each of" : "without pairing, across",
                      counted(std::ssize(compared.nodes), "node")));
    }
    const auto left_out = std::ranges::count(diff_.fleet.nodes, false, &NodeResult::compared);
    if (left_out > 0) add("Left out for having run only one side: " + counted(left_out, "node") + ".");
    for (const NodeResult& node : diff_.fleet.nodes) {
      if (!node.oddity.empty() && !node.set_aside)
        add(node.name + " " + node.oddity + ", which pairing cancels.");
    }
    if (diff_.verdict != Verdict::not_comparable) {
      for (std::string& note : hints(diff_, sides_)) add(std::move(note));
    }
    for (std::string& note : slow_hosts_in_jobs(sides_, diff_.measure)) add(std::move(note));
    if (diff_.verdict != Verdict::equivalent) add(confounding_text(diff_.environment));
    for (std::string& note : caveats(sides_, diff_.measure)) add(std::move(note));
  }

  Recordings recordings_;
  const Options& options_;
  Both<Side> sides_;
  ByRun times_;
  Both<const Profile*> profiles_{};
  Diff diff_;
};

}  // namespace

Diff make_diff(std::span<const Recording> before, std::span<const Recording> after, const Options& options) {
  if (std::ranges::none_of(before, is_only_totals) && std::ranges::none_of(after, is_only_totals))
    return Differ({before, after}, options).finish();
  const auto reduced = std::make_shared<ReducedSides>(reduced_to_totals({before, after}));
  Diff diff = Differ({reduced->recordings[0], reduced->recordings[1]}, options).finish();
  diff.notes.insert(diff.notes.end(), reduced->notes.begin(), reduced->notes.end());
  diff.reduced = reduced;
  return diff;
}

std::string measure_text(Measure measure) {
  return measure == Measure::step ? "step time" : measure == Measure::whole_run ? "whole run" : "kernel time";
}

std::string interval_text(const Ratio& ratio) {
  const auto bound = [](double value) {
    std::string text = ratio_text(value);
    if (text.ends_with('%')) text.pop_back();
    return text;
  };
  return fmt::format("{} ({} {} to {})", ratio_text(ratio.value()),
                     ratio.provisional ? "provisionally" : "95% CI", bound(ratio.low()), bound(ratio.high()));
}

}  // namespace hindsight::diff
