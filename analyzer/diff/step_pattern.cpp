#include "analyzer/diff/step_pattern.h"

#include <algorithm>
#include <cmath>

#include "analyzer/diff/statistics.h"

namespace hindsight::diff {
namespace {

// The steps in which something happens, as far back as they are evenly spaced.
struct Recurrence {
  size_t count = 0;
  size_t first = 0;
  size_t last = 0;
  size_t gap = 0;
  double excess = 0;  // How much longer than usual those steps are, in all.

  void add(size_t step, double step_excess) {
    if (count > 0 && step == last) return;
    if (count > 0 && step - last != gap) *this = {1, last, last, step - last, step_excess};
    ++count;
    last = step;
    excess += step_excess;
  }

  bool spans(const Steps& steps) const {
    return gap > 1 && first <= steps.first_steady + gap && last + gap >= steps.size() &&
           steps.first_steady + gap <= steps.size();
  }
};

// Calls `visit` with each piece of work's step and label, in the order of their launches.
template <class Visit>
void each_launch(const Timeline& timeline, const Lane& lane, const Steps& steps, Visit visit) {
  size_t step = 0;
  for (const Index at : timeline.launch_order_of(lane)) {
    const int64_t time = timeline.launch_time(timeline.work[at]);
    while (step < steps.size() && time >= steps.launch_bounds[step + 1]) ++step;
    if (step < steps.size() && time >= steps.launch_bounds[step]) visit(step, timeline.work[at].label);
  }
}

// An exception closes the ranges that it leaves, so a step that died can look finished.
bool last_is_cut(const Steps& steps, const std::vector<int64_t>& launches) {
  if (steps.source == Steps::Source::kernel_sequence || steps.size() < 3) return false;
  const auto earlier = launches.begin() + (steps.size() > 3 ? 1 : 0);
  return 10 * launches.back() < 9 * *std::min_element(earlier, launches.end() - 1);
}

// A step that launched nothing, or never ended, is not among the steps.
bool began_another(const Timeline& timeline, const Steps& steps) {
  if (steps.source == Steps::Source::kernel_sequence) return false;
  const int64_t end = steps.launch_bounds.back();
  size_t last = timeline.scopes.size();
  const auto is_last_step = [&](const Scope& it) {
    return it.end == end && it.start < end && timeline.name(it) == steps.name;
  };
  while (last > 0 && !is_last_step(timeline.scopes[last - 1])) --last;
  for (size_t at = last; last > 0 && at < timeline.scopes.size(); ++at) {
    const Scope& scope = timeline.scopes[at];
    if (scope.label == timeline.scopes[last - 1].label && scope.start + scope.length() / 2 >= end)
      return true;
  }
  return false;
}

}  // namespace

StepPattern keep_whole_cycles(const Timeline& timeline, const Lane& lane, Steps& steps) {
  StepPattern pattern{.warm_up = steps.first_steady};
  if (steps.size() == 0) return pattern;
  std::vector<int64_t> lengths(steps.size());
  for (size_t step = 0; step < steps.size(); ++step) lengths[step] = steps.length(step);
  const Typical usual = typical_of(lengths);

  std::vector<int64_t> launches(steps.size());
  std::vector<Recurrence> recurrences(timeline.labels.size());
  each_launch(timeline, lane, steps, [&](size_t step, Index label) {
    // Managed memory migrates more in some steps than in others, whatever the program does.
    if (timeline.labels[label].kind != hind::COPY) ++launches[step];
    recurrences[label].add(step, lengths[step] - usual.median);
  });
  pattern.last_was_cut = began_another(timeline, steps);
  if (last_is_cut(steps, launches)) {
    pattern.last_was_cut = true;
    steps.launch_bounds.pop_back();
    steps.bounds.pop_back();
  }

  // An evaluation may have no kernel of its own, and a stall on the host has none at all.
  const double usual_launches = typical_of(launches).median;
  Recurrence more_launches;
  Recurrence stalls;
  for (size_t step = 0; step < steps.size(); ++step) {
    const double excess = lengths[step] - usual.median;
    if (launches[step] > usual_launches) more_launches.add(step, excess);
    if (excess > 5 * usual.spread) stalls.add(step, excess);
  }
  recurrences.push_back(more_launches);
  if (stalls.count > 2) recurrences.push_back(stalls);

  double weight = kLeastEffect * usual.median * steps.size();
  for (const Recurrence& it : recurrences) {
    if (it.spans(steps) && std::abs(it.excess) > weight)
      std::tie(weight, pattern.cycle) = std::pair(std::abs(it.excess), it.gap);
  }
  steps.first_steady += (steps.size() - steps.first_steady) % pattern.cycle;
  return pattern;
}

}  // namespace hindsight::diff
