#include "cli/output/plain_text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

namespace hindsight {
namespace {

constexpr std::string_view kEllipsis = "...";

struct Character {
  int32_t code;  // Negative for an invalid byte.
  size_t bytes;
};

Character first_character(std::string_view text) {
  int32_t code = -1;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return bytes > 0 ? Character{code, static_cast<size_t>(bytes)} : Character{-1, 1};
}

bool is_plain_ascii(std::string_view text) {
  unsigned unusual = 0;
  for (const unsigned char c : text) unusual |= static_cast<unsigned>(c < ' ' || c > '~');
  return unusual == 0;
}

// Format characters include those that reverse the direction of the text after them.
bool controls_display(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

std::string escaped(std::string_view text, bool escape_controls) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    const bool control = code >= 0 && escape_controls && controls_display(code);
    if (code < 0 || (control && bytes == 1)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (control) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return result;
}

// The longest start of the text that fits.
std::string_view head(std::string_view text, size_t width) {
  size_t end = 0;
  for (size_t used = 0; end < text.size();) {
    const auto [code, bytes] = first_character(text.substr(end));
    used += utf8proc_charwidth(code);
    if (used > width) break;
    end += bytes;
  }
  return text.substr(0, end);
}

}  // namespace

std::string valid_utf8(std::string_view text) { return escaped(text, false); }

std::string printable(std::string_view text) { return escaped(text, true); }

size_t width_of(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  size_t width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    width += utf8proc_charwidth(code);
    text.remove_prefix(bytes);
  }
  return width;
}

std::string cut_end(std::string_view text, size_t width) {
  if (width_of(text) <= width) return std::string(text);
  return std::string(head(text, width - std::min(width, kEllipsis.size())))
      .append(kEllipsis.substr(0, width));
}

std::string cut_middle(std::string_view text, size_t width) {
  const size_t whole = width_of(text);
  if (whole <= width || width < 4 * kEllipsis.size()) return cut_end(text, width);
  const size_t tail_width = (width - kEllipsis.size()) * 2 / 3;
  // One column more is dropped, in case the cut falls inside a wide character.
  const std::string_view tail = text.substr(head(text, whole - tail_width + 1).size());
  return cut_end(text, width - width_of(tail)).append(tail);
}

std::vector<std::string> wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  do {
    std::string_view line = head(text, std::max<size_t>(width, 2));
    const size_t space = text.substr(0, line.size() + 1).rfind(' ');
    const bool at_space = line.size() < text.size() && space != std::string_view::npos && space > 0;
    if (at_space) line = line.substr(0, space);
    lines.emplace_back(line);
    text.remove_prefix(line.size() + (at_space ? 1 : 0));
  } while (!text.empty());
  return lines;
}

}  // namespace hindsight
