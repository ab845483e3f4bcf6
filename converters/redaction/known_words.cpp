#include "converters/redaction/known_words.h"

#include "converters/redaction/scanner.h"

namespace hindsight::redaction {
namespace {

constexpr size_t kLongestWord = 128;

uint64_t key_of(uint32_t node, char c) {
  return uint64_t{node} * 257 + static_cast<unsigned char>(to_lower(c));
}

// Words also meet in aliceKernel and in 5alice6kernel, but node1 is not in node10.
bool is_edge(std::string_view line, size_t at) {
  const char before = char_at(line, at - 1);
  const char after = char_at(line, at);
  return !is_alphanumeric(before) || !is_alphanumeric(after) || is_digit(before) != is_digit(after) ||
         (is_lower(before) && is_upper(after));
}

// A short name, such as max or ed, is also a piece of other words and of hexadecimal numbers.
bool stands_clear(std::string_view line, const Span& span) {
  constexpr size_t kLongestShort = 4;
  const std::string_view word = span.in(line);
  if (word.size() > kLongestShort) return true;
  const auto touches = [&](char c) {
    return is_alphanumeric(c) || (is_one_of(c, "_-") && word.size() < kLongestShort);
  };
  return !touches(char_at(line, span.begin - 1)) && !touches(char_at(line, span.end)) &&
         (span.sort != Sort::user || std::ranges::none_of(word, is_upper) || word.size() == kLongestShort);
}

// Where a sibling's name ends, if its stem ends `at`. Zero if neither a number nor a list of them follows.
size_t end_of_number(std::string_view line, size_t at) {
  constexpr size_t kMostDigits = 8;
  if (char_at(line, at) == '[' && is_digit(char_at(line, at + 1))) return at;
  size_t end = at;
  while (end < at + kMostDigits && is_digit(char_at(line, end))) ++end;
  return end > at && !is_alphanumeric(char_at(line, end)) ? end : 0;
}

}  // namespace

void KnownWords::add(std::string_view word, Sort sort) {
  if (word.empty() || word.size() > kLongestWord) return;
  // A pod's name is also its host's.
  Sort& known = ends_.try_emplace(insert(word), sort).first.value();
  known = std::min(known, sort);
}

void KnownWords::add_siblings_of(std::string_view host) {
  constexpr size_t kShortestStem = 4;
  const std::string_view stem = host.substr(0, host.find_last_not_of("0123456789") + 1);
  const std::string_view letters = stem.substr(0, stem.find_last_not_of("-_") + 1);
  if (stem.size() < host.size() && letters.size() >= kShortestStem && stem.size() <= kLongestWord &&
      !is_generic_name(letters) && std::ranges::any_of(letters, is_letter)) {
    stems_.insert(insert(stem));
  }
}

uint32_t KnownWords::insert(std::string_view word) {
  uint32_t node = 0;
  for (const char c : word) node = next_.try_emplace(key_of(node, c), next_.size() + 1).first->second;
  return node;
}

void KnownWords::find(std::string_view line, Spans& spans) const {
  for (size_t begin = 0; begin < line.size() && !next_.empty(); ++begin) {
    if (!is_edge(line, begin)) continue;
    uint32_t node = 0;
    for (size_t end = begin + 1; end <= line.size(); ++end) {
      const auto next = next_.find(key_of(node, line[end - 1]));
      if (next == next_.end()) break;
      node = next->second;
      if (const size_t last = end_of_number(line, end); last > 0 && stems_.contains(node))
        spans.push_back({begin, last, Sort::host});
      const auto word = is_edge(line, end) ? ends_.find(node) : ends_.end();
      if (word != ends_.end() && stands_clear(line, {begin, end, word->second}))
        spans.push_back({begin, end, word->second});
    }
  }
}

}  // namespace hindsight::redaction
