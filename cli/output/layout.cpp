#include "cli/output/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "analyzer/units.h"
#include "cli/output/plain_text.h"
#include "cli/output/short_names.h"
#include "formats/facts.h"

namespace hindsight {
namespace {

// Columns are dropped before a name is squeezed below the first, and it is never below the second.
constexpr size_t kComfortableName = 64;
constexpr size_t kNarrowestText = 8;
constexpr size_t kMostLines = 12;

bool is_unknown(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }

std::string number_text(double value, Unit unit) {
  switch (unit) {
    case Unit::nanoseconds:
      return duration_text(value);
    case Unit::nanoseconds_change:
      return (value >= 0.5 ? "+" : "") + duration_text(value);
    case Unit::bytes:
      return bytes_text(value);
    case Unit::bytes_per_second:
      return bytes_text(value) + "/s";
    case Unit::fraction:
      return percent_text(value);
    case Unit::ratio:
      return ratio_text(value);
    case Unit::count:
      return count_text(value);
    default:
      return fmt::format("{}", value);
  }
}

std::string string_text(std::string text, Unit unit) {
  if (unit == Unit::sentence) std::ranges::replace(text, '\t', ' ');
  int64_t number = 0;
  const char* const end = text.data() + text.size();
  const bool is_version =
      unit == Unit::cuda_version && std::from_chars(text.data(), end, number).ptr == end && number >= 1000;
  return is_version ? cuda_version_text(number) : printable(text);
}

size_t width_with(const std::vector<Grid::Column>& columns, size_t widest_text) {
  size_t total = 0;
  for (const Grid::Column& column : columns)
    total += kColumnGap + (column.numeric() ? column.width : std::min(column.width, widest_text));
  return total - std::min(total, kColumnGap);
}

void fit(std::vector<Grid::Column>& columns, size_t width) {
  const auto importance = [](const Grid::Column& column) { return column.heading.importance; };
  while (width_with(columns, std::min(kComfortableName, width * 9 / 20)) > width) {
    const auto least = std::ranges::max_element(columns.rbegin(), columns.rend(), {}, importance);
    if (importance(*least) == Importance::essential) break;
    columns.erase(std::next(least).base());
  }
  size_t widest_text = kNarrowestText;
  for (size_t step = size_t{1} << 40; step > 0; step /= 2) {
    if (width_with(columns, widest_text + step) <= width) widest_text += step;
  }
  for (Grid::Column& column : columns) {
    if (column.numeric() || column.width <= widest_text) continue;
    column.cells = shorten_names(column.cells, column.heading.unit, widest_text);
    column.width = width_of(column.heading.label);
    for (const std::string& cell : column.cells) column.width = std::max(column.width, width_of(cell));
  }
}

Record upright(const Table& table) {
  Record record{table.key, table.title};
  for (size_t column = 0; column < table.headings.size(); ++column) {
    Heading heading = table.headings[column];
    if (heading.importance != Importance::data_only)
      record.entries.push_back({{heading.key, heading.label, heading.unit}, table.at(0, column)});
  }
  return record;
}

// Remarks mix phrases with whole sentences, which take no comma after them.
std::string one_line(const std::vector<std::string>& items, Unit unit) {
  std::string line;
  for (const std::string& item : items) {
    if (&item != items.data()) line += unit == Unit::remarks && line.ends_with('.') ? " " : ", ";
    line += item;
  }
  return line;
}

}  // namespace

std::string cell_text(const Cell& cell, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&cell)) return string_text(*text, unit);
  if (const auto* list = std::get_if<std::vector<std::string>>(&cell))
    return one_line(cell_lines(*list, unit), unit);
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
  if (const auto* real = std::get_if<double>(&cell)) return number_text(*real, unit);
  if (const auto* whole = std::get_if<int64_t>(&cell))
    return unit == Unit::identifier ? std::to_string(*whole) : number_text(*whole, unit);
  return "-";
}

std::vector<std::string> cell_lines(const Cell& cell, Unit unit) {
  const auto* list = std::get_if<std::vector<std::string>>(&cell);
  if (list == nullptr) return {cell_text(cell, unit)};
  const size_t shown = list->size() > kMostLines ? kMostLines - 1 : list->size();
  std::vector<std::string> lines;
  for (size_t at = 0; at < shown; ++at) lines.push_back(printable((*list)[at]));
  if (shown < list->size()) lines.push_back("and " + count_text(list->size() - shown) + " more");
  return lines;
}

Grid lay_out(const Table& table, size_t width) {
  Grid grid{.rows = std::min(table.rows, table.notable_rows)};
  grid.remarks.resize(grid.rows);
  for (size_t at = 0; at < table.headings.size(); ++at) {
    Grid::Column column{.heading = table.headings[at], .width = width_of(table.headings[at].label)};
    if (column.heading.importance == Importance::data_only) continue;
    bool any_known = false;
    for (size_t row = 0; row < grid.rows; ++row) {
      const Cell cell = table.at(row, at);
      any_known = any_known || !is_unknown(cell);
      column.width =
          std::max(column.width, width_of(column.cells.emplace_back(cell_text(cell, column.heading.unit))));
    }
    if (column.heading.unit == Unit::remarks) {
      grid.remarks = std::move(column.cells);
    } else if (any_known ||
               (grid.rows > 0 && !column.numeric() && column.heading.importance == Importance::essential)) {
      grid.columns.push_back(std::move(column));
    }
  }
  fit(grid.columns, width);
  grid.footer = footer_of(table);
  return grid;
}

std::string footer_of(const Table& table) {
  if (table.rows <= table.notable_rows) return table.rows == 0 ? table.if_empty : "";
  return fmt::format("{}{} {}{}", table.notable_rows > 0 ? "and " : "",
                     count_text(table.rows - table.notable_rows), table.other_rows,
                     table.other_rows.find('`') == std::string::npos ? " (--top 0 shows all)" : "");
}

Document visible_sections(const Document& document) {
  Document visible;
  for (const Section& section : document) {
    const Table* table = std::get_if<Table>(&section);
    if (table != nullptr && !(table->upright_if_single && table->rows == 1)) {
      if (!table->data_only && (table->rows > 0 || !table->if_empty.empty())) visible.push_back(section);
      continue;
    }
    Record record = table != nullptr ? upright(*table) : std::get<Record>(section);
    std::erase_if(record.entries, [](const auto& entry) {
      return entry.first.importance >= Importance::low || is_unknown(entry.second);
    });
    if (!record.entries.empty()) visible.emplace_back(std::move(record));
  }
  return visible;
}

}  // namespace hindsight
