#pragma once

// Paths, process names and a capture's texts can hold any bytes, and must stay text on a terminal.

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <cstdio>
#include <string>
#include <string_view>

namespace hindsight::collector {

// Bytes that are not UTF-8, and those of characters that control or reorder text, are spelt \xNN.
inline std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto is_plain = [](unsigned code) {
    return code >= ' ' && (code < 0x7F || code > 0x9F) && (code < 0x2028 || code > 0x202E) &&
           (code < 0x2066 || code > 0x2069);
  };
  std::string result;
  while (!text.empty()) {
    rapidjson::MemoryStream bytes(text.data(), text.size());
    if (unsigned code = 0; rapidjson::UTF8<>::Decode(bytes, &code) && is_plain(code)) {
      result += text.substr(0, bytes.Tell());
      text.remove_prefix(bytes.Tell());
      continue;
    }
    const auto byte = static_cast<unsigned char>(text.front());
    result.append({'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]});
    text.remove_prefix(1);
  }
  return result;
}

// One line on standard error.
inline void tell(std::string_view message) {
  std::fputs(("hindsight: " + printable(message) + "\n").c_str(), stderr);
}

}  // namespace hindsight::collector
