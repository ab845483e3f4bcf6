#include "cli/output/short_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "cli/output/plain_text.h"

namespace hindsight {
namespace {

std::string replaced(std::string text, const RE2& pattern, const char* replacement) {
  RE2::GlobalReplace(&text, pattern, replacement);
  return text;
}

// Drops parameter lists, casts such as (int)128, and lambdas, which are named by the function they are in.
std::string without_brackets(const std::string& name) {
  std::string kept;
  size_t depth = 0;
  for (const char c : name) {
    if (c == '(' || c == '{' || c == '[') ++depth;
    if (depth == 0) kept += c;
    if ((c == ')' || c == '}' || c == ']') && depth > 0) --depth;
  }
  static const RE2 kLeftOver(R"(\bvoid |::operator\b *(const\b)?)");
  static const RE2 kDanglingScope(R"(::+( const)?([,>]|$)|(^|<| )::+)");
  static const RE2 kRepeatedScope("::::+| const::+");
  return replaced(replaced(replaced(kept, kLeftOver, ""), kDanglingScope, R"(\2\3)"), kRepeatedScope, "::");
}

std::string without_namespaces(const std::string& name) {
  static const RE2 kScope(R"((\w+|<unnamed>)::)");
  static const RE2 kSpaceBeforeClose(" >");
  return replaced(replaced(name, kScope, ""), kSpaceBeforeClose, ">");
}

std::string without_numbers(const std::string& name) {
  // Dropping all but one would leave what looks like another real name.
  static const RE2 kOnlyNumbers(R"(<(-?\d+u?l*|true|false)(, (-?\d+u?l*|true|false))+>)");
  static const RE2 kNumberAfter(R"(, (-?\d+u?l*|true|false)\b)");
  static const RE2 kNumberFirst(R"(<(-?\d+u?l*|true|false), )");
  return replaced(replaced(replaced(name, kOnlyNumbers, "<..>"), kNumberAfter, ""), kNumberFirst, "<");
}

// PyTorch wraps the functor that says what an elementwise kernel does in a helper that says nothing.
std::string without_wrappers(const std::string& name) {
  static const RE2 kWrapper(R"(gpu_kernel_impl\w*<(.*)>(>|, ))");
  return replaced(name, kWrapper, R"(\1\2)");
}

constexpr std::array kSteps{without_brackets, without_namespaces, without_numbers, without_wrappers};
constexpr size_t kStepsThatKeepNumbers = 2;

std::string simplified(std::string name, size_t steps, size_t width = 0) {
  for (size_t step = 0; step < steps && width_of(name) > width; ++step) {
    if (std::string shorter = kSteps[step](name); !shorter.empty()) name = std::move(shorter);
  }
  return name;
}

std::string word_around(const std::string& text, size_t at) {
  constexpr std::string_view kSeparators = "<>,:_ ()/.=#";
  const size_t before = text.substr(0, at).find_last_of(kSeparators);
  const size_t begin = before == std::string::npos ? 0 : before + 1;
  return text.substr(begin, text.find_first_of(kSeparators, at) - begin);
}

// Shortens a column of names, and tags those that would look alike with the words they differ in.
class Shortener {
 public:
  Shortener(const std::vector<std::string>& names, Unit unit, size_t width)
      : names_(names), unit_(unit), width_(width), tags_(names.size()) {
    for (const std::string& name : names)
      bases_.push_back(unit == Unit::symbol ? simplified(name, kSteps.size(), width) : name);
    if (unit == Unit::symbol) {
      tag_look_alikes(kSteps.size());
      tag_look_alikes(kStepsThatKeepNumbers);
    }
    if (unit != Unit::sentence) tag_look_alikes(0);
  }

  std::string shown(size_t row) const {
    const std::string tag = tags_[row].empty() ? "" : " <" + cut_end(tags_[row], width_ / 3) + ">";
    const size_t room = width_ - std::min(width_of(tag), width_);
    return (unit_ == Unit::path ? cut_middle(bases_[row], room) : cut_end(bases_[row], room)) + tag;
  }

 private:
  void tag_look_alikes(size_t steps) {
    std::map<std::string, std::vector<size_t>> rows_by_text;
    for (size_t row = 0; row < names_.size(); ++row) rows_by_text[shown(row)].push_back(row);
    for (const auto& [text, rows] : rows_by_text) {
      if (rows.size() < 2) continue;
      std::map<std::string, std::vector<size_t>> spellings;
      for (const size_t row : rows) spellings[simplified(names_[row], steps)].push_back(row);
      for (auto entry = spellings.begin(); entry != spellings.end() && spellings.size() > 1; ++entry) {
        const std::string& spelling = entry->first;
        const auto shared_with = [&](auto other) {
          return std::ranges::mismatch(spelling, other->first).in1 - spelling.begin();
        };
        const std::string word = word_around(
            spelling, std::max(entry == spellings.begin() ? 0 : shared_with(std::prev(entry)),
                               std::next(entry) == spellings.end() ? 0 : shared_with(std::next(entry))));
        for (const size_t row : entry->second)
          tags_[row] = tags_[row].empty() ? word : word + " " + tags_[row];
      }
    }
  }

  const std::vector<std::string>& names_;
  Unit unit_;
  size_t width_;
  std::vector<std::string> bases_;
  std::vector<std::string> tags_;
};

}  // namespace

std::vector<std::string> shorten_names(const std::vector<std::string>& names, Unit unit, size_t width) {
  const Shortener shortener(names, unit, width);
  std::vector<std::string> shown(names.size());
  for (size_t row = 0; row < names.size(); ++row) shown[row] = shortener.shown(row);
  return shown;
}

std::vector<std::string> shorten_for_sentence(std::vector<std::string> names) {
  constexpr size_t kWidthInSentence = 56;
  for (std::string& name : names) name = printable(name);
  return shorten_names(names, Unit::symbol, kWidthInSentence);
}

}  // namespace hindsight
