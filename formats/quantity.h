#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <string_view>

namespace hindsight {

using UnitFactors = std::map<std::string_view, double>;

// A number that is not negative, times the factor of the unit that follows it.
inline std::optional<double> quantity(std::string_view text, const UnitFactors& units) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  const auto unit = units.find(
      std::string_view(std::find_if(rest, text.end(), [](char c) { return c != ' '; }), text.end()));
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  if (number == 0 && rest == text.end()) return 0;
  if (unit == units.end()) return std::nullopt;
  return number * unit->second;
}

}  // namespace hindsight
