#include "collector/tables.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "collector/messages.h"
#include "formats/machine_text.h"

namespace hindsight::collector {
namespace {

std::string csv_cell(const std::string& text) {
  // A spreadsheet would run this as a formula.
  const size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  std::ostringstream cell;
  cell << std::quoted((is_formula ? "'" : "") + printable(text), '"', '"');
  return cell.str();
}

std::string markdown_cell(const std::string& text) {
  std::string cell;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~").find(c) != std::string_view::npos) cell += '\\';
    cell += c;
  }
  return cell;
}

std::string row_text(Table::Row cells, std::string (*escape)(const std::string&),
                     std::string_view separator) {
  std::ranges::transform(cells, cells.begin(), escape);
  return machine::joined(cells, separator);
}

}  // namespace

bool Table::holds_numbers(size_t column) const {
  return std::ranges::count(number_columns, columns[column]) > 0;
}

std::string csv_of(const Table& table) {
  std::string text = machine::joined(table.columns, ",") + "\n";
  for (const Table::Row& row : table.rows) text += row_text(row, csv_cell, ",") + "\n";
  return text;
}

std::string markdown_of(const Table& table) {
  const auto line_of = [](const Table::Row& row) {
    return "| " + row_text(row, markdown_cell, " | ") + " |\n";
  };
  std::string text = line_of(table.columns) + "|";
  for (size_t column = 0; column < table.columns.size(); ++column) text += "-|";
  text += "\n";
  for (const Table::Row& row : table.rows) text += line_of(row);
  return text;
}

JsonObject::JsonObject() {
  json_.SetIndent(' ', 2);
  json_.StartObject();
}

void JsonObject::add_flag(const char* key, bool value) {
  json_.Key(key);
  json_.Bool(value);
}

void JsonObject::add_text(const char* key, const std::string& text) {
  json_.Key(key);
  text.empty() ? json_.Null() : json_.String(printable(text).c_str());
}

void JsonObject::add_texts(const char* key, const std::vector<std::string>& texts) {
  json_.Key(key);
  json_.StartArray();
  for (const std::string& text : texts) json_.String(printable(text).c_str());
  json_.EndArray();
}

void JsonObject::add_table(const char* key, const Table& table) {
  json_.Key(key);
  json_.StartArray();
  for (const Table::Row& row : table.rows) {
    json_.StartObject();
    for (size_t column = 0; column < row.size(); ++column) {
      if (table.holds_numbers(column) && !row[column].empty()) {
        json_.Key(table.columns[column].c_str());
        json_.Int64(std::stoll(row[column]));
      } else {
        add_text(table.columns[column].c_str(), row[column]);
      }
    }
    json_.EndObject();
  }
  json_.EndArray();
}

std::string JsonObject::finish() {
  json_.EndObject();
  return buffer_.GetString() + std::string("\n");
}

}  // namespace hindsight::collector
