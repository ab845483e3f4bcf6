#include "cli/quantities.h"

#include <cmath>

#include "formats/error.h"
#include "formats/quantity.h"

namespace hindsight {

Interval parse_time_range(const std::string& option, const std::string& text) {
  const auto time = [&](std::string_view part, int64_t if_empty) {
    if (part.empty()) return if_empty;
    const auto value = quantity(
        part, {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}});
    if (!value || *value > 9e18) {
      throw Error(option, "'" + std::string(part) +
                              "' is not a time. Give a number with ns, us, ms, s, min or h, such as 1.5s.");
    }
    return static_cast<int64_t>(std::llround(*value));
  };
  const size_t colon = text.find(':');
  if (colon == std::string::npos)
    throw Error(option, "'" + text + "' is not a range. Write FROM:TO, such as 1s:2.5s or :200ms.");
  const Interval range{time(std::string_view(text).substr(0, colon), INT64_MIN),
                       time(std::string_view(text).substr(colon + 1), INT64_MAX)};
  if (range.begin >= range.end)
    throw Error(option, "'" + text + "' ends before it begins. Put the earlier time first.");
  return range;
}

double parse_percentage(const std::string& option, const std::string& text) {
  const std::optional<double> value = quantity(text, {{"%", 0.01}});
  if (!value)
    throw Error(option, "'" + text + "' is not a percentage. Write it with a percent sign, such as 2%.");
  return *value;
}

}  // namespace hindsight
