#include "analyzer/logs/matcher.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "analyzer/logs/keyword_set.h"
#include "analyzer/logs/tables/codes.h"
#include "analyzer/logs/xid_line.h"
#include "formats/machine_text.h"

namespace hindsight::logs {
namespace {

// Most expressions are never needed, so each is compiled when it first is.
class LazyExpression {
 public:
  explicit LazyExpression(std::string_view pattern) : pattern_(pattern) {}

  bool empty() const { return pattern_.empty(); }

  const RE2& get() const {
    std::call_once(compiled_, [&] {
      RE2::Options options(RE2::Latin1);
      options.set_case_sensitive(false);
      expression_ = std::make_unique<RE2>(std::string(pattern_), options);
      if (!expression_->ok()) throw std::logic_error("a log rule has a bad pattern: " + expression_->error());
    });
    return *expression_;
  }

 private:
  std::string_view pattern_;
  mutable std::once_flag compiled_;
  mutable std::unique_ptr<RE2> expression_;
};

struct CompiledSign {
  CompiledSign(const LogRule& of, const Sign& sign) : rule(of), pattern(sign.pattern), unless(sign.unless) {}

  bool matches(std::string_view line, std::vector<FieldView>& fields) const {
    const re2::StringPiece text(line.data(), line.size());
    if (!unless.empty() && RE2::PartialMatch(text, unless.get())) return false;
    if (pattern.empty()) return true;
    const RE2& expression = pattern.get();
    std::array<re2::StringPiece, 8> groups;
    const int count = expression.NumberOfCapturingGroups();
    if (!expression.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), count == 0 ? 0 : count + 1))
      return false;
    for (const auto& [name, at] : expression.NamedCapturingGroups()) {
      if (!groups[at].empty()) fields.push_back({name, {groups[at].data(), groups[at].size()}});
    }
    return true;
  }

  const LogRule& rule;
  LazyExpression pattern;
  LazyExpression unless;
};

// Every keyword of every sign, found in one pass.
class Keywords {
 public:
  Keywords() : set_(gather()) {}

  // The result is good until this thread's next call.
  std::span<const KeywordSet::Found> find(std::string_view text) const {
    thread_local std::vector<KeywordSet::Found> found;
    found.clear();
    set_.find(text, found);
    return found;
  }

  std::deque<CompiledSign> signs;
  std::vector<size_t> sign_of_keyword;

 private:
  std::vector<std::string_view> gather() {
    std::vector<std::string_view> all;
    for (const LogRule& rule : log_rules()) {
      for (const Sign& sign : rule.signs) {
        std::ranges::copy(machine::pieces_of(sign.keywords, "|"), std::back_inserter(all));
        sign_of_keyword.resize(all.size(), signs.size());
        signs.emplace_back(rule, sign);
      }
    }
    return all;
  }

  KeywordSet set_;
};

const Keywords& keywords() {
  static const Keywords kKeywords;
  return kKeywords;
}

// The rule for the family of an Xid or SXid. Adds the number's meaning to the fields.
const LogRule& family_of(bool is_sxid, size_t first_field, std::vector<FieldView>& fields) {
  const std::span<const FieldView> own = std::span(fields).subspan(first_field);
  const std::string_view code = field_in(own, "key");
  const std::string_view fatality = field_in(own, "fatality");
  int number = 0;
  std::from_chars(code.data(), code.data() + code.size(), number);
  thread_local std::map<std::tuple<bool, int, size_t>, std::pair<const LogRule*, std::string_view>> known;
  auto& [rule, meaning] = known[{is_sxid, number, fatality.size()}];
  if (rule == nullptr) {
    const FaultCode entry = is_sxid ? sxid_code(number, fatality) : xid_code(number, fatality);
    rule = &log_rule(entry.rule);
    meaning = entry.meaning;
  }
  fields.push_back({"meaning", meaning});
  return *rule;
}

// Whether a line only speaks of the trouble at `keyword`: it searches for it, warns of it, names a test,
// or is source code that raises or looks for it.
bool only_mentions(std::string_view line, size_t keyword) {
  static const LazyExpression kLeadIn(
      R"((?:\b[ez]?grep [^;\\]*|::test\S*|(?-i:\b(?:raise|throw) [\w.:]+\([^)\\]*)|)"
      R"((?-i:\s\s(?:if|elif|assert) f?["'][^"']*)|)"
      R"(\b(?:if you (?:see|get|hit|encounter|experience|run into)|to avoid|to prevent|in case of) [^.:;,]*)$)");
  constexpr size_t kReach = 100;
  const size_t begin = keyword - std::min(keyword, kReach);
  return RE2::PartialMatch({line.data() + begin, keyword - begin}, kLeadIn.get());
}

}  // namespace

std::string_view field_in(std::span<const FieldView> fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &FieldView::name);
  return field == fields.end() ? "" : field->value;
}

void find_keywords(std::string_view text, std::vector<size_t>& offsets) {
  static const LogRule& kFrame = log_rule("python-frame");
  bool has_frames = false;
  for (const KeywordSet::Found& found : keywords().find(text)) {
    offsets.push_back(found.offset);
    if (&keywords().signs[keywords().sign_of_keyword[found.keyword]].rule != &kFrame) continue;
    // After the last frame come its source, a line of carets, and an exception of any name.
    has_frames = true;
    size_t end = found.offset;
    for (int lines = 0; lines < 3 && (end = text.find('\n', end)) < text.size() - 1; ++lines)
      offsets.push_back(++end);
  }
  if (has_frames) std::ranges::sort(offsets);
}

void match_line(std::string_view line, size_t row, Matches& matches) {
  // Each sign, with the offset of its last keyword.
  thread_local std::vector<std::pair<size_t, size_t>> candidates;
  candidates.clear();
  for (const KeywordSet::Found& found : keywords().find(line))
    candidates.emplace_back(keywords().sign_of_keyword[found.keyword], found.offset);
  std::ranges::sort(candidates, {}, [](const auto& it) { return std::pair(it.first, ~it.second); });
  const auto same_sign = [](const auto& left, const auto& right) { return left.first == right.first; };
  candidates.erase(std::unique(candidates.begin(), candidates.end(), same_sign), candidates.end());
  const LogRule* matched = nullptr;
  bool has_problem = false;
  for (const auto& [candidate, offset] : candidates) {
    const CompiledSign& sign = keywords().signs[candidate];
    const bool is_problem = !sign.rule.title.empty();
    if (&sign.rule == matched || (is_problem && has_problem)) continue;
    const size_t first_field = matches.fields.size();
    const bool is_xid = sign.rule.id == "xid";
    if (!(is_xid ? read_xid_line(line, matches.fields) : sign.matches(line, matches.fields))) continue;
    if (is_problem && !is_xid && only_mentions(line, offset)) {
      matches.fields.resize(first_field);
      continue;
    }
    matched = &sign.rule;
    has_problem |= is_problem;
    const bool by_number = is_xid || sign.rule.id == "sxid";
    const LogRule& rule = by_number ? family_of(!is_xid, first_field, matches.fields) : sign.rule;
    matches.list.push_back({row, &rule, first_field, matches.fields.size()});
  }
}

}  // namespace hindsight::logs
