#include "analyzer/diff/comparison.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "analyzer/units.h"

namespace hindsight {
namespace {

// Some traces count in whole microseconds, so no launch is taken to be timed better than this.
constexpr double kTimerErrorNs = 500;
constexpr double kStandardErrors = 1.96;

// Launches of one name and geometry on one side.
struct Sample {
  double count = 0;
  double total = 0;
  double squared_deviations = 0;
  const Group* largest = nullptr;

  double mean() const { return total / count; }

  double variance_of_mean() const {
    return std::max(count > 1 ? squared_deviations / (count - 1) : 0, kTimerErrorNs * kTimerErrorNs) / count;
  }

  // Groups arrive with the largest first.
  void add(const Group& group) {
    const Distribution& more = group.durations;
    if (more.count == 0) return;
    const double gap = count > 0 ? more.mean() - mean() : 0;
    squared_deviations += more.squared_deviations + gap * gap * count * more.count / (count + more.count);
    count += more.count;
    total += more.total;
    if (largest == nullptr) largest = &group;
  }
};

using Pair = std::array<Sample, 2>;

// Registers and memory are left out: a change in them is evidence, not another launch.
using Geometry = std::tuple<std::array<int64_t, 3>, std::array<int64_t, 3>, int64_t>;

struct Name {
  Pair all;
  std::map<Geometry, Pair> by_geometry;
};

std::string geometry_text(const Shape& shape) {
  if (shape.bytes != kMissing) return bytes_text(shape.bytes);
  return shape.grid[0] == kMissing ? "" : dimensions_text(shape.grid) + " of " + dimensions_text(shape.block);
}

void note_resources(const Shape& before, const Shape& after, Change& change) {
  static constexpr std::array<std::pair<const char*, int64_t Shape::*>, 3> kResources{
      {{"registers", &Shape::registers},
       {"shared-memory", &Shape::shared_bytes},
       {"local-memory", &Shape::local_bytes}}};
  for (const auto& [id, amount] : kResources) {
    if (before.*amount == after.*amount || before.*amount == kMissing || after.*amount == kMissing) continue;
    change.causes.emplace_back(id);
    change.evidence.push_back(fmt::format("{} {} -> {}", id, before.*amount, after.*amount));
  }
}

// Sums both sides' mean times with the same weights, so that a change of mix is no change of speed.
class WeightedRatio {
 public:
  void add(const Pair& pair, double weight) {
    for (const int side : {0, 1}) {
      time_[side] += weight * pair[side].mean();
      variance_[side] += weight * weight * pair[side].variance_of_mean();
    }
  }

  std::optional<Ratio> ratio(double noise_floor) const {
    if (time_[0] <= 0 || time_[1] <= 0) return std::nullopt;
    const double error =
        std::sqrt(variance_[0] / (time_[0] * time_[0]) + variance_[1] / (time_[1] * time_[1]));
    return Ratio::estimate(time_[1] / time_[0], noise_floor, error);
  }

 private:
  std::array<double, 2> time_{};
  std::array<double, 2> variance_{};
};

void compare_matched(const Name& name, std::array<double, 2> weights, double noise_floor, Change& change) {
  WeightedRatio ratio;
  const Pair* heaviest = nullptr;
  Pair unmatched;
  std::array<double, 2> matched_time{};
  for (const auto& [geometry, pair] : name.by_geometry) {
    const auto& [before, after] = pair;
    if (before.count == 0 || after.count == 0) {
      change.effects.shape += after.total * weights[1] - before.total * weights[0];
      for (const int side : {0, 1}) {
        if (pair[side].count > 0 && pair[side].total >= unmatched[side].total) unmatched[side] = pair[side];
      }
      continue;
    }
    for (const int side : {0, 1}) matched_time[side] += pair[side].total;
    const double count_before = before.count * weights[0];
    const double count_after = after.count * weights[1];
    change.effects.speed += (count_before + count_after) / 2 * (after.mean() - before.mean());
    change.effects.count += (count_after - count_before) * (before.mean() + after.mean()) / 2;
    ratio.add(pair, (count_before + count_after) / 2);
    if (heaviest == nullptr || before.total + after.total > (*heaviest)[0].total + (*heaviest)[1].total)
      heaviest = &pair;
  }
  // A few launches that happen to share a shape do not speak for the rest.
  if (heaviest == nullptr || 2 * matched_time[0] < name.all[0].total ||
      2 * matched_time[1] < name.all[1].total) {
    heaviest = &name.all;
    ratio = {};
    ratio.add(name.all, 1);
  }
  change.ratio = ratio.ratio(noise_floor);
  change.verdict = change.ratio ? change.ratio->verdict(noise_floor) : Verdict::inconclusive;
  note_resources((*heaviest)[0].largest->shape, (*heaviest)[1].largest->shape, change);

  if (unmatched[0].count + unmatched[1].count > 0) {
    const auto text = [](const Sample& it) { return it.count > 0 ? geometry_text(it.largest->shape) : ""; };
    const std::string before = text(unmatched[0]);
    const std::string after = text(unmatched[1]);
    // A format that does not record shapes has not changed them.
    const bool both_record_shapes = !text(name.all[0]).empty() && !text(name.all[1]).empty();
    if (both_record_shapes) {
      change.causes.emplace_back("shape");
      change.evidence.push_back(before.empty()  ? "new shape " + after
                                : after.empty() ? "no longer " + before
                                                : "shape " + before + " -> " + after);
    } else {
      const double shared_count = (change.before->count + change.after->count) / 2;
      change.effects.speed = shared_count * (change.after->mean - change.before->mean);
      change.effects.count = std::exchange(change.effects.shape, 0) - change.effects.speed;
    }
  }
  if (std::abs(std::log(change.after->count / change.before->count)) > std::log1p(noise_floor)) {
    change.causes.emplace_back("count");
  }
}

}  // namespace

std::string verdict_text(Verdict verdict) {
  static constexpr std::array kWords{"regressed", "improved", "equivalent", "inconclusive", "not-comparable"};
  return kWords[static_cast<size_t>(verdict)];
}

Ratio Ratio::estimate(double value, double noise_floor, double error) {
  const double margin =
      std::exp(std::min(std::hypot(std::log1p(noise_floor), kStandardErrors * error), 100.0));
  return {value, value / margin, value * margin};
}

Verdict Ratio::verdict(double noise_floor) const {
  if (low > 1) return Verdict::regressed;
  if (high < 1) return Verdict::improved;
  return std::abs(std::log(value)) <= std::log1p(noise_floor) ? Verdict::equivalent : Verdict::inconclusive;
}

Effects& Effects::operator+=(const Effects& other) {
  speed += other.speed;
  count += other.count;
  shape += other.shape;
  added += other.added;
  removed += other.removed;
  return *this;
}

std::vector<Change> compare(WeightedSummary before, WeightedSummary after, double noise_floor) {
  std::map<std::string_view, Name> names;
  for (const int side : {0, 1}) {
    for (const Group& group : (side == 0 ? before : after).summary.groups) {
      if (group.durations.count == 0) continue;
      Name& name = names[group.name];
      name.all[side].add(group);
      name.by_geometry[{group.shape.grid, group.shape.block, group.shape.bytes}][side].add(group);
    }
  }

  std::vector<Change> changes;
  for (const auto& [text, name] : names) {
    Change& change = changes.emplace_back(Change{.name = std::string(text)});
    const auto& [old_one, new_one] = name.all;
    if (old_one.count > 0) change.before = {old_one.count * before.weight, old_one.mean()};
    if (new_one.count > 0) change.after = {new_one.count * after.weight, new_one.mean()};
    if (change.before && change.after) {
      compare_matched(name, {before.weight, after.weight}, noise_floor, change);
    } else {
      change.effects = {.added = new_one.total * after.weight, .removed = -old_one.total * before.weight};
      change.causes = {change.after ? "added" : "removed"};
    }
  }
  double whole = 0;
  for (const WeightedSummary& side : {before, after}) whole += side.summary.total * side.weight / 2;
  for (Change& change : changes) {
    constexpr double kShareWorthADoubt = 0.01;
    const bool changed = change.verdict == Verdict::inconclusive
                             ? std::abs(change.effects.speed) > kShareWorthADoubt * whole
                             : change.verdict != Verdict::equivalent;
    const bool only_count = change.causes == std::vector<std::string>{"count"};
    change.notable = changed || (only_count ? std::abs(change.effects.count) > noise_floor * whole
                                            : !change.causes.empty());
  }
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::pair(change.notable, std::abs(change.effects.total()));
  });
  return changes;
}

}  // namespace hindsight
