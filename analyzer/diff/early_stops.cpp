#include "analyzer/diff/early_stops.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

// How far a run, or one rank of it, got.
struct Reach {
  const Recording* recording = nullptr;
  std::string_view step_name;
  double steps = 0;
  double step_time = 0;
  double time = 0;
  bool cut = false;

  bool may_have_died() const { return !recording->ending_known || recording->in_child; }

  // The profiler counts its steps exactly. Others can be found a little differently from run to run, and a
  // trace of a fixed time holds as many as fit.
  bool is_short_of(const Reach& other) const {
    const double slack = step_name == "ProfilerStep" ? 0 : std::max(1.0, 0.1 * other.steps);
    return step_name == other.step_name && steps + slack < other.steps &&
           2 * std::abs(time - other.time) > step_time;
  }

  bool agrees_with(const Reach& other) const {
    return step_name == other.step_name && !is_short_of(other) && !other.is_short_of(*this);
  }
};

using Reaches = std::vector<Reach>;

// A rank got as far as its furthest GPU. The shortest comes first.
Reaches reaches_of_ranks(const Run& run) {
  Reaches ranks;
  for (const Run::Timed& it : run.gpus(Measure::step)) {
    const Reach reach{it.recording,
                      it.gpu->step_name,
                      1.0 * it.gpu->warm_up_steps + it.gpu->steady_steps,
                      it.time(Measure::step),
                      it.time(Measure::whole_run),
                      it.gpu->last_step_cut};
    if (ranks.empty() || ranks.back().recording != it.recording) ranks.push_back(reach);
    if (reach.steps > ranks.back().steps) ranks.back() = reach;
  }
  std::ranges::stable_sort(ranks, {}, &Reach::steps);
  return ranks;
}

// The same for runs, by their furthest rank.
Reaches reaches_of_runs(const Side& side) {
  Reaches runs;
  for (const Run& run : side.runs) {
    const Reaches ranks = reaches_of_ranks(run);
    if (ranks.empty()) continue;
    runs.emplace_back(ranks.back()).cut = std::ranges::any_of(ranks, &Reach::cut);
  }
  std::ranges::stable_sort(runs, {}, &Reach::steps);
  return runs;
}

const char* what_is_unsaid(const Reach& stopped) {
  return stopped.recording->in_child ? "how the process that did the work ended" : "how it ended";
}

std::string stop_text(const Side& side, const Reach& stopped, const std::string& how) {
  return fmt::format("The {} side has a {}, and does not say {}. See {}.", side.label, how,
                     what_is_unsaid(stopped), stopped.recording->file);
}

// The same command line should do the same work.
std::string short_side(const Side& side, const Both<Reaches>& runs, int own) {
  if (runs[0].empty() || runs[1].empty()) return "";
  const Reach& longest = runs[own].back();
  const Reach& other = runs[1 - own].front();
  if (longest.recording->partial || !longest.is_short_of(other) ||
      longest.recording->setting("command") != other.recording->setting("command"))
    return "";
  const std::string how = fmt::format("run with {} where the same command made {} on the other side",
                                      counted(std::llround(longest.steps), "step"), count_text(other.steps));
  if (longest.recording->in_child) return stop_text(side, longest, how);
  // A program can exit with 0 when it is told to stop.
  if (!longest.recording->ending_known || !longest.cut || other.cut) return "";
  return fmt::format("The {} side has a {}, and it exited in the middle of the next. See {}.", side.label,
                     how, longest.recording->file);
}

// PyTorch's profiler leaves a step open if the program leaves it before its schedule has ended. Where every
// run ends so, that is how the program profiles.
std::string cut_run(const Side& side, const Both<Reaches>& runs, int own) {
  double most = 0;
  for (const Reaches& some : runs) {
    for (const Reach& it : some) most = std::max(most, it.cut && it.may_have_died() ? 0 : it.steps);
  }
  const auto cut = std::ranges::find_if(
      runs[own], [&](const Reach& it) { return it.cut && it.may_have_died() && it.steps < most; });
  if (cut == runs[own].end()) return "";
  return stop_text(
      side, *cut,
      fmt::format("run that stops part of the way through step {:.0f} of {:.0f}", cut->steps + 1, most));
}

// The length that a side's runs were meant to have, where two runs or more bear it out. A side whose runs
// agree with each other was profiled for that length, whatever the other side's is.
const Reach* usual_reach(const Reaches& own, const Reaches& other) {
  if (own.empty() || own.front().agrees_with(own.back())) return nullptr;
  if (other.size() > 1 && other.front().agrees_with(other.back()) && !other.back().is_short_of(own.back()))
    return &other.back();
  const Reach& middle = own[own.size() / 2];
  const auto bears_out = [&](const Reach& it) { return &it != &middle && it.agrees_with(middle); };
  return std::ranges::any_of(own, bears_out) || std::ranges::any_of(other, bears_out) ? &middle : nullptr;
}

std::string short_run(const Side& side, const Both<Reaches>& runs, int own) {
  const Reach* usual = usual_reach(runs[own], runs[1 - own]);
  if (usual == nullptr) return "";
  const auto stopped = std::ranges::find_if(
      runs[own], [&](const Reach& it) { return it.may_have_died() && it.is_short_of(*usual); });
  if (stopped == runs[own].end()) return "";
  return stop_text(side, *stopped,
                   fmt::format("run with {} where {} are usual",
                               counted(std::llround(stopped->steps), "step"), count_text(usual->steps)));
}

// Ranks run the same marked steps. What is inferred from their kernels can be different loops.
std::string short_rank(const Side& side, const Run& run) {
  const Reaches ranks = reaches_of_ranks(run);
  if (ranks.empty() || ranks.front().step_name.empty() || !ranks.front().may_have_died() ||
      !ranks.front().is_short_of(ranks.back()))
    return "";
  return stop_text(side, ranks.front(),
                   fmt::format("rank that stops after {} of its run's {}", count_text(ranks.front().steps),
                               counted(std::llround(ranks.back().steps), "step")));
}

}  // namespace

Both<std::string> early_stops(const Both<Side>& sides) {
  const Both<Reaches> runs{reaches_of_runs(sides[0]), reaches_of_runs(sides[1])};
  Both<std::string> by_rank;
  bool any_even = false;  // If none is, the ranks are profiled for different lengths.
  for (const int side : {0, 1}) {
    for (const Run& run : sides[side].runs) {
      std::string reason = short_rank(sides[side], run);
      any_even = any_even || reason.empty();
      if (by_rank[side].empty()) by_rank[side] = std::move(reason);
    }
  }
  Both<std::string> reasons;
  for (const int side : {0, 1}) {
    std::string& reason = reasons[side];
    if (any_even) reason = by_rank[side];
    if (reason.empty()) reason = cut_run(sides[side], runs, side);
    if (reason.empty()) reason = short_run(sides[side], runs, side);
    if (reason.empty()) reason = short_side(sides[side], runs, side);
  }
  return reasons;
}

std::string shorter_side(const Both<Side>& sides) {
  const Both<Reaches> runs{reaches_of_runs(sides[0]), reaches_of_runs(sides[1])};
  if (runs[0].empty() || runs[1].empty()) return "";
  for (const int side : {0, 1}) {
    const Reach& longest = runs[side].back();
    const Reach& other = runs[1 - side].front();
    if (!longest.recording->ending_known && longest.is_short_of(other)) {
      return fmt::format(
          "The {} side has {} against {}, and does not say how it ended. Check that it was meant to be "
          "shorter.",
          sides[side].label, counted(std::llround(longest.steps), "step"), count_text(other.steps));
    }
  }
  return "";
}

}  // namespace hindsight::diff
