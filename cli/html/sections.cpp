#include "cli/html/sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analyzer/units.h"
#include "cli/html/charts.h"
#include "cli/output/layout.h"
#include "cli/output/plain_text.h"
#include "cli/output/short_names.h"

namespace hindsight::html {
namespace {

constexpr size_t kMostRows = 500;
constexpr size_t kMostCards = 100;
constexpr size_t kMostLines = 50;
constexpr size_t kMostBytes = 200'000;  // Of one table or record.
constexpr size_t kNameWidth = 96;
constexpr size_t kLongestUnbroken = 30;
constexpr size_t kLongestBold = 200;

// How many rows are shown until the reader asks for more.
constexpr size_t kFewestUnfolded = 5;
constexpr size_t kMostUnfolded = 25;

bool is_known(const Cell& cell) { return cell.index() != 0; }

std::string cut_note(size_t kept, size_t all, std::string_view noun) {
  if (kept >= all) return "";
  return fmt::format(
      "<p class=\"cut\">This page holds the first {} of {}. Output as JSON or CSV holds them all.</p>\n",
      count_text(kept), counted(static_cast<int64_t>(all), noun));
}

// A figure that is already in words can be a change, such as "12 -> 24".
std::string figure_html(const Cell& cell, Unit unit) {
  std::string words = text_of(cell, unit);
  if (const size_t arrow = words.find(" -> "); arrow != std::string::npos) words.replace(arrow, 4, " → ");
  return words;
}

// One column of a table's first rows.
struct Column {
  Heading heading;
  std::vector<Cell> cells;
  std::vector<std::string> short_names;

  bool numeric() const { return heading.unit >= Unit::identifier; }

  std::string cell_html(size_t row) const {
    const Cell& cell = cells[row];
    if (const std::optional<double> number = number_in(cell)) {
      const std::string bar =
          heading.unit == Unit::fraction ? " class=\"share\" style=\"--share:" + percent(*number) + "\"" : "";
      return fmt::format("<td data-value=\"{}\"{}>{}", *number, bar, text_of(cell, heading.unit));
    }
    if (numeric()) return "<td>" + figure_html(cell, heading.unit);
    const std::string words = cell_text(cell, heading.unit);
    if (is_known(cell) && (heading.key == "outcome" || heading.key == "verdict"))
      return fmt::format("<td class=\"words\"><span class=\"tag {}\">{}</span>", tone_class(words),
                         text(words));
    const std::string start = fmt::format("<td class=\"words{}{}\">", short_names.empty() ? "" : " name",
                                          words.size() > kLongestUnbroken ? " long" : "");
    if (short_names.empty() || short_names[row] == words) return start + text(words);
    return fmt::format("{}<span class=\"short\" title=\"{}\">{}</span>", start, text(words),
                       text(short_names[row]));
  }
};

std::vector<Column> columns_of(const Table& table, size_t rows) {
  std::vector<Column> columns;
  for (size_t at = 0; at < table.headings.size(); ++at) {
    Column column{table.headings[at]};
    // A minor path repeats what the table of recordings says, and is wide.
    const bool is_path = column.heading.unit == Unit::path;
    if (column.heading.importance >= (is_path ? Importance::low : Importance::data_only)) continue;
    for (size_t row = 0; row < rows; ++row) column.cells.push_back(table.at(row, at));
    const bool is_essential_text = !column.numeric() && column.heading.importance == Importance::essential;
    if (!is_essential_text && std::ranges::none_of(column.cells, is_known)) continue;
    if (column.heading.unit == Unit::symbol) {
      std::vector<std::string> names;
      names.reserve(rows);
      for (const Cell& cell : column.cells) names.push_back(cell_text(cell, Unit::symbol));
      column.short_names = shorten_names(names, Unit::symbol, kNameWidth);
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

std::string grid_html(const Table& table, size_t rows, size_t most_bytes) {
  std::vector<Column> columns = columns_of(table, rows);
  std::vector<Cell> remarks(rows);
  const auto is_remarks = [](const Column& it) { return it.heading.unit == Unit::remarks; };
  if (const auto found = std::ranges::find_if(columns, is_remarks); found != columns.end())
    remarks = std::move(found->cells);
  std::erase_if(columns, is_remarks);
  const IntervalPlot intervals(table, rows);

  std::string head;
  for (const Column& column : columns) {
    head += fmt::format("<th scope=\"col\"{}>{}", column.numeric() ? "" : " class=\"words\"",
                        text(column.heading.label));
  }
  std::string body;
  size_t kept = 0;
  for (; kept < rows && body.size() < most_bytes; ++kept) {
    body += "<tr>";
    for (const Column& column : columns) {
      body += column.cell_html(kept);
      if (&column == &columns.front() && is_known(remarks[kept]))
        body += list_html(remarks[kept], Unit::text);
    }
    body += intervals.cell_html(kept) + "\n";
  }
  return fmt::format(
      "<div class=\"grid\" data-unfolded=\"{}\"{}><div class=\"scroll\"><table>\n<thead><tr>{}{}\n<tbody>\n{}"
      "</table></div></div>\n{}",
      std::clamp(table.notable_rows, kFewestUnfolded, kMostUnfolded),
      table.key == "tree" ? " data-ordered" : "", head, intervals.heading_html(), body,
      cut_note(kept, table.rows, "row"));
}

// The first column tags the row, and the others follow as a title, lists and advice.
std::string card_html(const Table& table, size_t row) {
  const std::string tag = cell_text(table.at(row, 0), Unit::text);
  std::string body;
  for (size_t column = 1; column < table.headings.size(); ++column) {
    const Heading& heading = table.headings[column];
    if (heading.importance == Importance::data_only) continue;
    const Cell cell = table.at(row, column);
    if (!std::holds_alternative<std::string>(cell)) {
      if (is_known(cell)) body += list_html(cell, Unit::text);
    } else if (heading.key == "title") {
      const std::string title = string_in(cell);
      body += (title.size() > kLongestBold ? "<h3 class=\"wordy\">" : "<h3>") + text(title) + "</h3>";
    } else if (!string_in(cell).empty()) {
      body += heading.key == "advice" ? "<p class=\"advice\">" + sentence(string_in(cell)) + "</p>"
                                      : "<p>" + text(string_in(cell)) + "</p>";
    }
  }
  return fmt::format(
      "<article class=\"card {0}\"><span class=\"tag {0}\">{1}</span><div>{2}</div></article>\n",
      tone_class(tag), text(tag), body);
}

}  // namespace

std::string list_html(const Cell& cell, Unit unit) {
  const auto* lines = std::get_if<std::vector<std::string>>(&cell);
  std::string items;
  if (lines == nullptr) {
    if (const std::string words = text_of(cell, unit); !words.empty()) items = "<li>" + words;
  } else {
    const size_t kept = std::min(lines->size(), kMostLines);
    for (size_t at = 0; at < kept; ++at) items += "<li>" + sentence((*lines)[at], "`hindsight ");
    if (kept < lines->size()) items += "<li>and " + count_text(lines->size() - kept) + " more";
  }
  return items.empty() ? "" : "<ul>" + items + "</ul>";
}

std::string table_html(const Table& table, std::optional<size_t> top) {
  if (table.rows == 0) return "<p class=\"none\">" + sentence(table.if_empty) + "</p>\n";
  size_t rows =
      std::min(table.rows, top == 0 ? SIZE_MAX : top.value_or(table.prose ? kMostCards : kMostRows));
  // A tree's other rows are not under their parents.
  if (table.key == "tree") rows = std::min(rows, table.notable_rows);
  const size_t most_bytes = top ? SIZE_MAX : kMostBytes;
  if (!table.prose) return grid_html(table, rows, most_bytes);
  std::string cards;
  size_t kept = 0;
  for (; kept < rows && cards.size() < most_bytes; ++kept) cards += card_html(table, kept);
  return cards + cut_note(kept, table.rows, "item");
}

std::string record_html(const Record& record) {
  std::string lines;
  std::string main;
  std::string minor;
  size_t minor_count = 0;
  size_t all = 0;
  size_t kept = 0;
  for (const auto& [heading, cell] : record.entries) {
    if (heading.importance == Importance::data_only || !is_known(cell)) continue;
    ++all;
    if (lines.size() + main.size() + minor.size() >= kMostBytes) continue;
    ++kept;
    if (heading.label.empty()) {
      lines += list_html(cell, heading.unit);
      continue;
    }
    const bool is_minor = heading.importance == Importance::low;
    minor_count += is_minor ? 1 : 0;
    (is_minor ? minor : main) +=
        fmt::format("<div><dt>{}<dd>{}</div>\n", text(heading.label), text_of(cell, heading.unit));
  }
  constexpr size_t kFewMinor = 8;
  if (minor_count <= kFewMinor) main += std::exchange(minor, "");
  return (main.empty() ? "" : "<dl>\n" + main + "</dl>\n") + lines +
         (minor.empty()
              ? ""
              : fmt::format("<details class=\"rest\"><summary>{}</summary><dl>\n{}</dl></details>\n",
                            counted(static_cast<int64_t>(minor_count), "more value"), minor)) +
         cut_note(kept, all, "value");
}

}  // namespace hindsight::html
