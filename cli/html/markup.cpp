#include "cli/html/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/units.h"
#include "cli/output/layout.h"
#include "cli/output/plain_text.h"

namespace hindsight::html {

std::string text(std::string_view bytes, size_t most_bytes) {
  size_t length = std::min(bytes.size(), most_bytes);
  while (length > 0 && length < bytes.size() && (bytes[length] & 0xC0) == 0x80) --length;
  std::string result;
  for (const char c : printable(bytes.substr(0, length))) {
    if (c == '<') {
      result += "&lt;";
    } else if (c == '&') {
      result += "&amp;";
    } else if (c == '"') {
      result += "&quot;";
    } else {
      result += c;
    }
  }
  if (length < bytes.size())
    result += "… (" + counted(static_cast<int64_t>(bytes.size() - length), "more byte") + ")";
  return result;
}

std::string sentence(std::string_view bytes, std::string_view start) {
  const std::string plain = text(bytes);
  std::string result;
  std::string_view rest = plain;
  for (size_t open = rest.find(start); open != std::string_view::npos; open = rest.find(start)) {
    const size_t close = rest.find('`', open + 1);
    if (close == std::string_view::npos) break;
    result += fmt::format("{}<code>{}</code>", rest.substr(0, open), rest.substr(open + 1, close - open - 1));
    rest.remove_prefix(close + 1);
  }
  return result.append(rest);
}

std::string text_of(const Cell& cell, Unit unit) { return text(cell_text(cell, unit)); }

std::string_view tone_class(std::string_view word) {
  constexpr std::array<std::string_view, 4> kClasses{"", "bad", "doubt", "good"};
  return kClasses[static_cast<size_t>(tone_of(word))];
}

std::string percent(double fraction) {
  return fmt::format("{:.2f}%", std::isnan(fraction) ? 0 : 100 * std::clamp(fraction, 0.0, 1.0));
}

}  // namespace hindsight::html
