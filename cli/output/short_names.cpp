#include "cli/output/short_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "cli/output/plain_text.h"

namespace hindsight {
namespace {

std::string replaced(std::string text, const RE2& pattern, const char* replacement) {
  RE2::GlobalReplace(&text, pattern, replacement);
  return text;
}

// Drops parameter lists, casts such as (int)128, and the {lambda(...)#1} of nested scopes.
std::string without_brackets(const std::string& name) {
  std::string kept;
  size_t depth = 0;
  for (const char c : name) {
    if (c == '(' || c == '{') ++depth;
    if (depth == 0) kept += c;
    if ((c == ')' || c == '}') && depth > 0) --depth;
  }
  static const RE2 kLeftOver(R"(\bvoid |(::operator)+( const)?|\[instance \d+\])");
  static const RE2 kDanglingScope(R"(::+( const)?([,>]|$)|(^|<| )::+)");
  static const RE2 kRepeatedScope("::::+");
  return replaced(replaced(replaced(kept, kLeftOver, ""), kDanglingScope, R"(\2\3)"), kRepeatedScope, "::");
}

std::string without_namespaces(const std::string& name) {
  static const RE2 kScope(R"((\w+|<unnamed>)::)");
  static const RE2 kSpaceBeforeClose(" >");
  return replaced(replaced(name, kScope, ""), kSpaceBeforeClose, ">");
}

std::string without_numbers(const std::string& name) {
  static const RE2 kNumberAfter(R"(, (-?\d+u?l*|true|false)\b)");
  static const RE2 kNumberFirst(R"(<(-?\d+u?l*|true|false), )");
  return replaced(replaced(name, kNumberAfter, ""), kNumberFirst, "<");
}

std::string shorten_symbol(std::string name, size_t width) {
  for (const auto step : {without_brackets, without_namespaces, without_numbers}) {
    if (width_of(name) <= width) break;
    if (std::string shorter = step(name); !shorter.empty()) name = std::move(shorter);
  }
  return cut_end(name, width);
}

// The start of the name, then the part from the word where it first differs from a look-alike.
std::string show_difference(const std::string& name, size_t differs_at, size_t width) {
  const size_t separator = name.substr(0, differs_at).find_last_of("<,:_ (/");
  const size_t head_width = width / 2;
  size_t from = separator == std::string::npos ? 0 : separator + 1;
  if (differs_at - from > width / 3) from = differs_at - width / 6;
  while (from > 0 && (name[from] & 0xC0) == 0x80) --from;
  if (from <= head_width) return cut_end(name, width);
  return cut_end(name, head_width) + cut_end(std::string_view(name).substr(from), width - head_width);
}

void tell_apart(const std::vector<std::string>& names, const std::vector<size_t>& rows, Unit unit,
                size_t width, std::vector<std::string>& shown) {
  std::map<std::string, std::vector<size_t>> rows_by_spelling;
  for (const size_t row : rows) {
    rows_by_spelling[unit == Unit::symbol ? without_namespaces(without_brackets(names[row])) : names[row]]
        .push_back(row);
  }
  const auto common_length = [](const std::string& left, const std::string& right) {
    return static_cast<size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  };
  for (auto entry = rows_by_spelling.begin(); entry != rows_by_spelling.end() && rows_by_spelling.size() > 1;
       ++entry) {
    size_t differs_at =
        entry == rows_by_spelling.begin() ? 0 : common_length(entry->first, std::prev(entry)->first);
    if (std::next(entry) != rows_by_spelling.end())
      differs_at = std::max(differs_at, common_length(entry->first, std::next(entry)->first));
    for (const size_t row : entry->second) shown[row] = show_difference(entry->first, differs_at, width);
  }
}

// The last resort, for names that differ only in what was dropped.
void number_look_alikes(const std::vector<std::string>& names, size_t width,
                        std::vector<std::string>& shown) {
  std::map<std::string, std::map<std::string_view, size_t>> variants;
  for (size_t row = 0; row < names.size(); ++row) {
    auto& known = variants[shown[row]];
    const size_t number = known.try_emplace(names[row], known.size() + 1).first->second;
    const std::string suffix = " [" + std::to_string(number) + "]";
    if (number > 1 && suffix.size() < width) shown[row] = cut_end(shown[row], width - suffix.size()) + suffix;
  }
}

}  // namespace

std::vector<std::string> shorten_names(const std::vector<std::string>& names, Unit unit, size_t width) {
  std::vector<std::string> shown;
  std::map<std::string, std::vector<size_t>> rows_by_text;
  for (const std::string& name : names) {
    shown.push_back(unit == Unit::symbol ? shorten_symbol(name, width)
                    : unit == Unit::path ? cut_middle(name, width)
                                         : cut_end(name, width));
    if (shown.back() != name) rows_by_text[shown.back()].push_back(shown.size() - 1);
  }
  for (const auto& [text, rows] : rows_by_text) {
    if (rows.size() > 1) tell_apart(names, rows, unit, width, shown);
  }
  if (!rows_by_text.empty()) number_look_alikes(names, width, shown);
  return shown;
}

}  // namespace hindsight
