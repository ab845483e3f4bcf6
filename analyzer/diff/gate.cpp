#include "analyzer/diff/gate.h"

#include <fmt/format.h>

#include "analyzer/filter.h"
#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

using Outcome = Check::Outcome;

bool is_of_kind(Part part, std::string_view kind) {
  if (kind == "kernel") return is_kernel(part);
  if (kind == "range") return part == Part::range || part == Part::gpu_range;
  return kind == "api" ? is_call(part) : part == (kind == "copy" ? Part::copy : Part::op);
}

std::optional<int64_t> units_to_decide(const Check& check) {
  return check.ratio->units_for_margin(std::abs(std::log1p(*check.budget) - check.ratio->change));
}

void decide(Check& check, const Diff& diff) {
  const Ratio& ratio = *check.ratio;
  const double limit = std::log1p(*check.budget);
  const std::string budget = fmt::format("the budget of {:g}%", 100 * *check.budget);
  check.text = interval_text(ratio);
  if (ratio.change - ratio.margin > limit) {
    check.outcome = Outcome::failed;
    check.text += " is over " + budget + ".";
  } else if (ratio.change + ratio.margin > limit) {
    check.text += " spans " + budget + ". " + more_runs_text(diff, ratio, units_to_decide(check));
  } else if (ratio.provisional && !diff.floor_is_given) {
    check.text += " rests on an assumed noise floor. " + more_runs_text(diff, ratio, std::nullopt);
  } else {
    check.outcome = Outcome::passed;
    check.text += " is within " + budget + ".";
  }
}

Check verdict_check(const Diff& diff) {
  Check check{"step", measure_text(diff.measure), std::nullopt, diff.ratio};
  check.outcome = diff.verdict == Verdict::regressed      ? Outcome::failed
                  : diff.verdict >= Verdict::inconclusive ? Outcome::undecided
                                                          : Outcome::passed;
  check.text = verdict_text(diff.verdict) + (diff.ratio ? ": " + interval_text(*diff.ratio) : "");
  return check;
}

void check_rows(Diff& diff, const Budget& budget) {
  const auto accepts = name_pattern(budget.pattern);
  const size_t known = diff.checks.size();
  for (const Change& change : diff.changes) {
    // What runs once at start-up is too noisy to hold up a budget that does not name it.
    const bool is_incidental =
        change.outside_steps && budget.pattern.empty() && !(is_gpu_work(change.part) && change.changed());
    if (!is_of_kind(change.part, budget.kind) || is_incidental) continue;
    if (std::ranges::none_of(change.names[0], accepts) && std::ranges::none_of(change.names[1], accepts))
      continue;
    Check check{budget.kind, change.name(change.names[1].empty() ? 0 : 1), budget.slowdown, change.ratio};
    if (!change.size.empty()) check.name += " of " + change.size;
    if (change.part == Part::gpu_range) check.name += ", on the GPU";
    if (change.ratio) {
      decide(check, diff);
    } else if (change.names[1].empty()) {
      // Its work may go on unmarked or under another name, where this budget does not reach it.
      const bool reaches_all = budget.pattern.empty() && change.part < Part::range;
      check.outcome = reaches_all ? Outcome::passed : Outcome::undecided;
      check.text = reaches_all ? "no longer runs." : "is missing from the after side, so it was not checked.";
    } else {
      check.text = "has no time before to be compared with.";
    }
    diff.checks.push_back(std::move(check));
  }
  // A misspelt name must not pass.
  if (diff.checks.size() == known)
    diff.checks.push_back({budget.kind,
                           budget.pattern,
                           budget.slowdown,
                           {},
                           Outcome::undecided,
                           "matches nothing on either side."});
}

}  // namespace

std::optional<double> step_budget(const Options& options) {
  const auto last =
      std::ranges::find(options.budgets.rbegin(), options.budgets.rend(), "step", &Budget::kind);
  return last == options.budgets.rend() ? std::nullopt : std::optional(last->slowdown);
}

void check_budgets(Diff& diff, const Options& options) {
  diff.is_gate = !options.budgets.empty();
  const std::optional<double> budget = step_budget(options);
  if (!diff.is_gate) return diff.checks.push_back(verdict_check(diff));
  if (diff.verdict == Verdict::not_comparable) {
    diff.checks.push_back(
        {"step", measure_text(diff.measure), budget, diff.ratio, Outcome::undecided, "is not comparable."});
    return;
  }
  if (budget) {
    Check& check =
        diff.checks.emplace_back(Check{"step", measure_text(diff.measure), budget, diff.healthy_ratio});
    decide(check, diff);
    if (!diff.has_gpu_work) check.text += " That is the host's time: neither side has any GPU work.";
    const bool needs_runs = check.outcome == Outcome::undecided && !check.ratio->provisional;
    diff.runs_needed = needs_runs ? units_to_decide(check) : std::nullopt;
  }
  if (budget && diff.slowest_gpu_ratio) {
    Check& check = diff.checks.emplace_back(
        Check{"step", measure_text(diff.measure) + " on the slowest GPU", budget, diff.slowest_gpu_ratio});
    decide(check, diff);
  }
  for (const Budget& it : options.budgets) {
    if (it.kind != "step") check_rows(diff, it);
  }
  for (const std::vector<std::string>* doubts : {&diff.doubts, &diff.reservations}) {
    for (const std::string& doubt : *doubts)
      diff.checks.push_back({"doubt", "comparison", {}, {}, Outcome::undecided, "is in doubt. " + doubt});
  }
  std::ranges::stable_sort(diff.checks, {}, [](const Check& it) {
    return std::pair(it.outcome == Outcome::passed, it.outcome == Outcome::undecided);
  });
}

Outcome gate_outcome(const Diff& diff) { return diff.checks.front().outcome; }

std::string more_runs_text(const Diff& diff, const Ratio& ratio, std::optional<int64_t> needed) {
  const Design& design = diff.fleet.healthy;
  if (ratio.provisional) {
    return fmt::format("Record 5 runs a side{} to measure the noise{}.",
                       design.confounded() ? " on the same node" : "",
                       diff.floor_is_given ? "" : ", or state it with --noise-floor");
  }
  if (!needed) return "Even a thousand runs a side would not settle it at this noise.";
  const bool by_nodes = design.nodes.size() > 1 && ratio.units <= design.nodes.size();
  return fmt::format("About {} a side{} would settle it.",
                     counted(*needed - static_cast<int64_t>(ratio.units), "more run"),
                     by_nodes ? ", each on another node," : "");
}

}  // namespace hindsight::diff
