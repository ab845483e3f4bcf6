#include "cli/output/cells.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace hindsight {

std::optional<double> number_in(const Cell& cell) {
  if (const auto* whole = std::get_if<int64_t>(&cell)) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&cell);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

Cell cell_at(const Table& table, size_t row, std::string_view key) {
  const auto found = std::ranges::find(table.headings, key, &Heading::key);
  return found == table.headings.end() ? Cell() : table.at(row, found - table.headings.begin());
}

Cell cell_at(const Record& record, std::string_view key) {
  for (const auto& [heading, cell] : record.entries) {
    if (heading.key == key) return cell;
  }
  return {};
}

std::string string_in(const Cell& cell) {
  const auto* words = std::get_if<std::string>(&cell);
  return words == nullptr ? "" : *words;
}

Tone tone_of(std::string_view word) {
  static const std::map<std::string_view, Tone> kTones{
      {"error", Tone::bad},       {"regressed", Tone::bad},
      {"slower", Tone::bad},      {"failed", Tone::bad},
      {"new", Tone::bad},         {"warning", Tone::doubt},
      {"undecided", Tone::doubt}, {"inconclusive", Tone::doubt},
      {"both", Tone::doubt},      {"not-comparable", Tone::doubt},
      {"improved", Tone::good},   {"faster", Tone::good},
      {"passed", Tone::good},     {"equivalent", Tone::good},
      {"gone", Tone::good}};
  const auto found = kTones.find(word);
  return found == kTones.end() ? Tone::plain : found->second;
}

std::array<BarPart, 3> work_parts() {
  return {{{"compute_ns", "Compute"},
           {"exposed_communication_ns", "Communication, exposed"},
           {"exposed_copy_ns", "Copies, exposed"}}};
}

std::vector<BarPart> idle_parts(const Table& idle) {
  std::vector<BarPart> parts;
  for (const Heading& heading : idle.headings) {
    if (heading.unit == Unit::nanoseconds && heading.key != "idle_ns")
      parts.push_back({heading.key, heading.label});
  }
  return parts;
}

}  // namespace hindsight
