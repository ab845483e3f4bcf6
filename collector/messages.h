#pragma once

// Paths, process names and a capture's texts can hold any bytes, and must stay text on a terminal.

#include <cstdio>
#include <string>
#include <string_view>

namespace hindsight::collector {

enum class Keep { ascii, utf8 };

// Other bytes, and those of control characters, are spelt \xNN.
inline std::string printable(std::string_view text, Keep keep = Keep::ascii) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto begins_upper_control = [&](size_t at) {
    return at < text.size() - 1 && text[at] == '\xc2' && (text[at + 1] & 0xE0) == 0x80;
  };
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    const bool is_kept =
        c < 0x80 ? c >= ' ' && c <= '~'
                 : keep == Keep::utf8 && !begins_upper_control(at) && !begins_upper_control(at - 1);
    is_kept ? result += text[at] : result.append({'\\', 'x', kDigits[c / 16], kDigits[c % 16]});
  }
  return result;
}

// One line on standard error.
inline void tell(std::string_view message) {
  std::fputs(("hindsight: " + printable(message, Keep::utf8) + "\n").c_str(), stderr);
}

}  // namespace hindsight::collector
