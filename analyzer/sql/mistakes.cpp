#include "analyzer/sql/mistakes.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "analyzer/sql/schema.h"

namespace hindsight::sql {
namespace {

std::string place_in(std::string_view query, size_t offset) {
  const std::string_view before = query.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return fmt::format(" at line {}, column {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, starts_character) + 1);
}

}  // namespace

std::string explain_mistake(const std::string& query, const std::string& message, int offset,
                            const std::function<std::vector<std::string>(const std::string&)>& columns_of) {
  // Newer releases of SQLite add a question about quotes, which is answered below.
  const std::string cause = message.substr(0, message.find(" - should this be"));
  std::string text =
      fmt::format("the query has a mistake{}: {}.", offset >= 0 ? place_in(query, offset) : "", cause);
  if (message.starts_with("no such table")) {
    std::vector<std::string_view> names;
    for (const DeclaredTable& table : declared_tables()) names.push_back(table.name);
    text += fmt::format(" The tables are: {}.", fmt::join(names, ", "));
  } else if (message.starts_with("no such column") || message.starts_with("cannot join using column")) {
    for (const DeclaredTable& table : declared_tables()) {
      if (RE2::PartialMatch(query, RE2(R"((?i)\b)" + table.name + R"(\b)")))
        text += fmt::format(" {} has: {}.", table.name, fmt::join(columns_of(table.name), ", "));
    }
    if (query.find('"') != std::string::npos) text += " Text goes in single quotes.";
  }
  return text + " `hindsight sql --schema` describes the tables.";
}

}  // namespace hindsight::sql
