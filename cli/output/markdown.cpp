#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/output/layout.h"
#include "cli/output/plain_text.h"
#include "cli/output/renderers.h"

namespace hindsight {
namespace {

// Keeps names from becoming markup, links or HTML.
std::string markdown_escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '<') {
      result += "&lt;";
      continue;
    }
    if (std::string_view("\\`*_[]|&~$#!@").find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::string markdown(const Record& record, size_t) {
  std::string text = "### " + markdown_escaped(record.title) + "\n\n";
  for (const auto& [heading, cell] : record.entries) {
    if (!heading.label.empty()) {
      text += fmt::format("- **{}:** {}\n", markdown_escaped(printable(heading.label)),
                          markdown_escaped(cell_text(cell, heading.unit)));
      continue;
    }
    for (const std::string& line : cell_lines(cell, heading.unit))
      text += "- " + markdown_escaped(line) + "\n";
  }
  return text;
}

std::string prose(const Table& table) {
  std::string text;
  for (size_t row = 0; row < std::min(table.rows, table.notable_rows); ++row) {
    std::string tag = cell_text(table.at(row, 0), Unit::text);
    std::string lead = "- **" + markdown_escaped(tag.erase(0, tag.find_first_not_of(' '))) + ":** ";
    for (size_t column = 1; column < table.headings.size(); ++column) {
      if (table.headings[column].importance == Importance::data_only) continue;
      for (const std::string& line : cell_lines(table.at(row, column), Unit::text)) {
        if (!line.empty()) text += std::exchange(lead, "  - ") + markdown_escaped(line) + "\n";
      }
    }
  }
  const std::string footer = footer_of(table);
  return footer.empty() ? text : text + (text.empty() ? "" : "\n") + footer + "\n";
}

std::string markdown(const Table& table, size_t width) {
  std::string text = table.title.empty() ? "" : "### " + markdown_escaped(table.title) + "\n\n";
  if (table.prose) return text + prose(table);
  Grid grid = lay_out(table, width);
  if (std::ranges::any_of(grid.remarks, [](const std::string& remark) { return !remark.empty(); })) {
    grid.columns.push_back({{"", "Notes"}, grid.remarks});
  }
  const auto add_row = [&](auto cell_of) {
    for (const Grid::Column& column : grid.columns) text += "| " + cell_of(column) + " ";
    text += "|\n";
  };
  if (grid.rows > 0) {
    add_row([](const Grid::Column& column) { return column.heading.label; });
    add_row([](const Grid::Column& column) { return std::string(column.numeric() ? "--:" : ":--"); });
  }
  for (size_t row = 0; row < grid.rows; ++row)
    add_row([&](const Grid::Column& column) { return markdown_escaped(column.cells[row]); });
  if (!grid.footer.empty()) text += (grid.rows > 0 ? "\n" : "") + grid.footer + "\n";
  return text;
}

}  // namespace

void render_markdown(const Document& document, TextStyle style, std::FILE* out) {
  const char* separator = "";
  for (const Section& section : visible_sections(document)) {
    std::fputs(std::exchange(separator, "\n"), out);
    std::fputs(
        std::visit([&](const auto& content) { return markdown(content, style.width); }, section).c_str(),
        out);
  }
}

}  // namespace hindsight
