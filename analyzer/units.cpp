#include "analyzer/units.h"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

namespace hindsight {
namespace {

// Each unit is 1000 times the one before, and values in the first are whole.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  const double size = std::abs(value);
  const int decimals = unit == units.begin() || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", size < 0.5 ? 0 : value, decimals, *unit);
}

}  // namespace

std::string duration_text(double nanoseconds) {
  const double seconds = nanoseconds / 1e9;
  if (std::abs(seconds) >= 7200) return fmt::format("{:.2f} h", seconds / 3600);
  if (std::abs(seconds) >= 999.5) return fmt::format("{:.1f} min", seconds / 60);
  return scaled(nanoseconds, {"ns", "us", "ms", "s"});
}

std::string bytes_text(double bytes) { return scaled(bytes, {"B", "kB", "MB", "GB", "TB", "PB"}); }

std::string count_text(double count) {
  const bool whole = count == std::round(count) || std::abs(count) >= 100;
  return whole ? fmt::format("{}", fmt::group_digits(std::llround(count))) : fmt::format("{:.1f}", count);
}

std::string percent_text(double fraction) {
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * fraction);
}

std::string ratio_text(double ratio) {
  return ratio >= 10 ? fmt::format("{:.1f}x", ratio) : fmt::format("{:+.1f}%", 100 * (ratio - 1));
}

std::string counted(int64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with("ch") || noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : plural);
}

}  // namespace hindsight
