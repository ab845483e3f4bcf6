#pragma once

// Matches the groups of two summaries and says how each changed.

#include <optional>
#include <string>
#include <vector>

#include "analyzer/summary.h"

namespace hindsight {

enum class Verdict { regressed, improved, equivalent, inconclusive, not_comparable };

std::string verdict_text(Verdict verdict);

// After over before, with the interval that the assumed noise leaves open.
struct Ratio {
  double value = 1;
  double low = 1;
  double high = 1;

  // `error` is the standard error of the ratio's logarithm.
  static Ratio estimate(double value, double noise_floor, double error = 0);
  Verdict verdict(double noise_floor) const;
};

// A change in total time, split so that the parts add up. Swapping the sides negates each part.
struct Effects {
  double speed = 0;  // The same name and shape took another time.
  double count = 0;  // The same name and shape ran more or less often.
  double shape = 0;  // The same name ran in shapes that the other side lacks.
  double added = 0;
  double removed = 0;

  double total() const { return speed + count + shape + added + removed; }
  Effects& operator+=(const Effects& other);
};

// One name on the two sides.
struct Change {
  struct Side {
    double count = 0;  // Weighted, like the effects.
    double mean = 0;
  };

  std::string name;
  std::optional<Side> before;
  std::optional<Side> after;
  std::optional<Ratio> ratio;  // Of the time of one launch, shape for shape.
  Verdict verdict = Verdict::not_comparable;
  Effects effects;
  std::vector<std::string> causes;  // Ids: added, removed, shape, registers, ...
  std::vector<std::string> evidence;
  bool notable = false;
};

struct WeightedSummary {
  const Summary& summary;
  double weight;  // Scales counts and totals, so that sides with more runs are not longer.
};

// Every name on either side, notable changes first, by the time at stake.
std::vector<Change> compare(WeightedSummary before, WeightedSummary after, double noise_floor);

}  // namespace hindsight
