#include "analyzer/diff/budgets.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "formats/error.h"

namespace hindsight::diff {
namespace {

// Fields may be set apart as people and spreadsheets do it.
const std::string kGap = R"([\s\x{A0},;|])";

std::string line_pattern(const std::string& after_kind, const char* number) {
  return R"re((?i)"?(step|kernel|range|operator|api|copy)s?:?"?)re" + after_kind +
         R"re((?:(?:"(.*)"|(.*?)))re" + kGap + "+)??" + R"("?\+?()" + number + R"()[\s\x{A0}]*%"?)" + kGap +
         "*(?:#.*)?";
}

std::optional<Budget> budget_in(const std::string& line) {
  // Where commas part the fields, one in an unquoted number is not a decimal comma.
  static const RE2 kWithCommas(line_pattern(R"(\s*,)" + kGap + "*", R"(\d*\.?\d+)"));
  static const RE2 kAny(line_pattern(kGap + "+", R"(\d*[.,]?\d+)"));
  Budget budget;
  std::string unquoted;
  std::string number;
  const auto fits = [&](const RE2& form) {
    return RE2::FullMatch(line, form, &budget.kind, &budget.pattern, &unquoted, &number);
  };
  if (!(line.find("%\"") == std::string::npos && fits(kWithCommas)) && !fits(kAny)) return std::nullopt;
  RE2::GlobalReplace(&budget.pattern, "\"\"", "\"");
  budget.pattern += unquoted;
  if (budget.pattern == "*") budget.pattern.clear();
  std::ranges::transform(budget.kind, budget.kind.begin(), [](unsigned char c) { return std::tolower(c); });
  std::ranges::replace(number, ',', '.');
  if (std::from_chars(number.data(), number.data() + number.size(), budget.slowdown).ec != std::errc() ||
      (budget.kind == "step" && !budget.pattern.empty()))
    return std::nullopt;
  budget.slowdown /= 100;
  return budget;
}

}  // namespace

std::vector<Budget> parse_budgets(std::string_view text, const std::string& file) {
  static const RE2 kMargin("^" + kGap + "+");
  static const RE2 kNothing(R"("?#.*|[\s\x{A0},;|"]*)");
  static const RE2 kHeader(R"re((?i)"?kind"?)re" + kGap + R"(+"?name"?)" + kGap + R"(+"?budget"?)" + kGap +
                           "*");
  std::vector<Budget> budgets;
  std::optional<std::pair<size_t, std::string>> fault;
  size_t number = 0;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    std::string line(text.substr(begin, end - begin));
    begin = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    ++number;
    RE2::Replace(&line, kMargin, "");
    if (line.starts_with('#') || RE2::FullMatch(line, kNothing)) continue;
    if (RE2::FullMatch(line, kHeader)) {
      if (budgets.empty()) fault.reset();  // What stands above a header is a title.
    } else if (const std::optional<Budget> budget = budget_in(line)) {
      if (budget->kind == "step" && std::ranges::count(budgets, "step", &Budget::kind) > 0)
        throw Error(file, fmt::format("line {} is a second budget for the step. Keep one of them.", number));
      budgets.push_back(*budget);
    } else if (!fault) {
      fault = {number, line.substr(0, 80)};
    }
  }
  if (fault) {
    throw Error(
        file,
        fmt::format("line {}, '{}', is not a budget. Write `step 2%`, or one of kernel, range, operator, "
                    "api and copy, then a name, then a percentage with its sign, in UTF-8.",
                    fault->first, fault->second));
  }
  if (budgets.empty()) throw Error(file, "holds no budget. Add a line such as `kernel attention 5%`.");
  return budgets;
}

}  // namespace hindsight::diff
