#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/ascii.h"

namespace hindsight::redaction {

// Where two overlap from the same start, the earlier sort wins. A job is also a pod, a namespace, a
// container, a partition or a queue.
enum class Sort { email, uuid, mac, ip, hex_id, serial, host, user, job, name, path };

// A stretch of text that identifies somebody or something.
struct Span {
  size_t begin = 0;
  size_t end = 0;
  Sort sort = Sort::name;

  // Whether the same word is an identifier wherever else it occurs.
  bool recurs = false;

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

using Spans = std::vector<Span>;

inline bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }
inline bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// A zero past either end.
inline char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

// The words of a literal, which has a space between each.
class WordSet {
 public:
  explicit WordSet(std::string_view words) {
    for (size_t begin = 0, end = 0; begin < words.size(); begin = end + 1) {
      end = std::min(words.find(' ', begin), words.size());
      words_.insert(words.substr(begin, end - begin));
    }
  }

  bool has(std::string_view word) const { return words_.contains(word); }

 private:
  std::set<std::string_view> words_;
};

}  // namespace hindsight::redaction
