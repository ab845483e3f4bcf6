#include "converters/importers/logs/text.h"

#include <algorithm>
#include <cstring>

#include "converters/importers/logs/stamp.h"
#include "formats/vectorised.h"

namespace hindsight::logs {
namespace {

constexpr char kEscape = '\x1B';

// The length of the terminal's control sequence at the start of `text`, which begins with kEscape.
size_t escape_length(std::string_view text) {
  if (text.substr(1).starts_with("(B")) return 3;
  if (!text.substr(1).starts_with('[')) return 1;
  size_t at = 2;
  while (at < text.size() && text[at] >= ' ' && text[at] < '@') ++at;
  return at < text.size() && text[at] >= '@' && text[at] <= '~' ? at + 1 : at;
}

// `length_at` says how many bytes to drop where `sign` is found.
template <class LengthAt>
void remove_at_each(std::string& text, char sign, LengthAt length_at) {
  size_t from = text.find(sign);
  if (from == std::string::npos) return;
  size_t to = from;
  while (from < text.size()) {
    const size_t dropped = length_at(std::string_view(text).substr(from));
    const size_t next = std::min(text.find(sign, from + std::max<size_t>(dropped, 1)), text.size());
    std::memmove(text.data() + to, text.data() + from + dropped, next - from - dropped);
    to += next - from - dropped;
    from = next;
  }
  text.resize(to);
}

// Most blocks need no cleaning, and one pass shows that. Comparisons would keep it from being vectorised.
VECTORISED bool may_need_cleaning(std::string_view text) {
  uint8_t least = UINT8_MAX;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    least = std::min(least, std::min(std::min<uint8_t>(byte, byte ^ kEscape),
                                     std::min<uint8_t>(byte ^ '\r', byte ^ 0xC2)));
  }
  return least == 0;
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

VECTORISED int64_t count_newlines(std::string_view text) {
  // A sum that fits a byte stays in vector registers, which std::count's does not.
  constexpr size_t kStride = 224;
  int64_t total = 0;
  for (; text.size() >= kStride; text.remove_prefix(kStride)) {
    uint8_t sum = 0;
    for (size_t at = 0; at < kStride; ++at) sum += text[at] == '\n' ? 1 : 0;
    total += sum;
  }
  return total + std::ranges::count(text, '\n');
}

bool is_text(std::string_view head) {
  constexpr size_t kCleanStart = 16;
  // A log that was emptied while it was open begins with zeros. So may a damaged trace, which has no stamps.
  if (const size_t zeros = head.find_first_not_of('\0'); zeros != std::string_view::npos && zeros > 0) {
    head.remove_prefix(zeros);
    if (!stamp_of(head.substr(0, head.find('\n'))).timed()) return false;
  }
  size_t odd = 0;
  for (size_t at = 0; at < head.size(); ++at) {
    const auto c = static_cast<unsigned char>(head[at]);
    const bool is_control = c < ' ' && c != kEscape && (c < '\a' || c > '\r');
    if (is_control && at < kCleanStart) return false;
    odd += is_control && (c != 0 || head[at - 1] != 0) ? 1 : 0;
  }
  return !head.empty() && odd <= 1 + head.size() / 200;
}

void remove_controls(std::string& text) {
  if (!may_need_cleaning(text)) return;
  remove_at_each(text, kEscape, escape_length);
  // A log that was copied from a web page has no-break spaces. Their spare byte goes with the zeros.
  for (size_t at = 0; (at = text.find("\xC2\xA0", at)) != std::string::npos;) text.replace(at, 2, "\0 ", 2);
  remove_at_each(text, '\0',
                 [](std::string_view rest) { return std::min(rest.find_first_not_of('\0'), rest.size()); });
  remove_at_each(text, '\r',
                 [](std::string_view rest) -> size_t { return rest.starts_with("\r\n") ? 1 : 0; });
}

}  // namespace hindsight::logs
