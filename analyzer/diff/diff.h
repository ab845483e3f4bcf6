#pragma once

#include <functional>
#include <memory>

#include "analyzer/diff/budgets.h"
#include "analyzer/diff/changes.h"
#include "analyzer/diff/circumstances.h"
#include "analyzer/diff/fleet.h"
#include "analyzer/kernels/counter_diff.h"

namespace hindsight::diff {

inline constexpr double kDefaultNoiseFloor = 0.05;

// Healthy GPUs of one model differ by about this much.
inline constexpr double kDefaultNodeSpread = 0.08;

// Fits kernel names into a sentence, keeping them apart.
using Shortener = std::function<std::vector<std::string>(const std::vector<std::string>&)>;

struct Options {
  std::optional<double> noise_floor;
  std::vector<Budget> budgets;  // With any, the diff is a gate. Of those for the step, the last holds.
  Shortener shorten = std::identity();
};

// A part of the headline change. The parts add up to it.
struct Finding {
  std::string id;
  int64_t delta = 0;
  int64_t cold_delta = 0;  // Paid once, before the steady steps, and no part of the headline.
  std::string text;
  std::vector<SettingChange> suspects;
  Both<std::string> names;  // Of the kernel, copy or call that it is about, if it is about one.
};

struct Check {
  enum class Outcome { passed, failed, undecided };

  std::string kind;
  std::string name;
  std::optional<double> budget;
  std::optional<Ratio> ratio;
  Outcome outcome = Outcome::undecided;
  std::string text;
};

struct RunResult {
  std::string side;
  std::string first_file;
  int64_t recordings = 0;
  int64_t length = 0;
  std::optional<int64_t> step;
  std::optional<int64_t> steady_steps;
  std::optional<int64_t> warm_up_steps;
  std::optional<int64_t> cold;
};

// It refers to the recordings, which must outlive it.
struct Diff {
  Measure measure = Measure::whole_run;
  Verdict verdict = Verdict::not_comparable;
  std::optional<Ratio> ratio;
  std::optional<Ratio> healthy_ratio;      // Without the nodes that were set aside. The verdict rests on it.
  std::optional<Ratio> slowest_gpu_ratio;  // Where it is worse than the average over a run's GPUs.
  double noise_floor = kDefaultNoiseFloor;
  bool floor_is_given = false;
  bool has_gpu_work = false;
  std::optional<int64_t> runs_needed;  // A side, to settle an inconclusive verdict.

  Both<int64_t> times{};  // Of a step, or of a run.
  Both<int64_t> run_counts{};
  Both<std::optional<int64_t>> cold;
  double gpus_per_run = 0;

  bool after_has_dead_run = false;
  std::vector<std::string> obstacles;     // Why the sides are not comparable.
  std::vector<std::string> doubts;        // Why they cannot be shown to be alike.
  std::vector<std::string> reservations;  // Why a gate cannot pass, whatever the verdict.
  std::vector<std::string> notes;

  std::vector<Finding> findings;  // The few that matter, and the rest summed.
  std::vector<Finding> causes;    // One for each id.
  std::vector<SettingChange> environment;
  std::vector<RunResult> runs;
  Fleet fleet;
  std::vector<Change> changes;  // By table, and the notable first.
  std::vector<KernelCounterChanges> counters;
  std::vector<Check> checks;  // Without budgets, one on the verdict.
  bool is_gate = false;
  Shortener shorten;

  std::vector<std::unique_ptr<Profile>> profiles;  // What `changes` refers to.
  std::shared_ptr<const void> reduced;  // What they refer to in turn, if a side is a profiler's totals.

  int64_t delta() const { return times[1] - times[0]; }
  bool changed() const { return verdict == Verdict::regressed || verdict == Verdict::improved; }
  bool provisional() const { return !healthy_ratio || healthy_ratio->provisional; }
};

Diff make_diff(std::span<const Recording> before, std::span<const Recording> after, const Options& options);

// Such as "step time".
std::string measure_text(Measure measure);

// Such as "+7.9% (95% CI +7.1 to +8.6)".
std::string interval_text(const Ratio& ratio);

}  // namespace hindsight::diff
