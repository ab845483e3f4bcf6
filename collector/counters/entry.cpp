#include "collector/counters/entry.h"

#include <algorithm>
#include <array>
#include <cinttypes>

#include "formats/hash.h"

namespace hindsight::counters {
namespace {

std::string first_line_for(std::string_view rest) {
  std::array<char, 64> line{};
  std::snprintf(line.data(), line.size(), "hindsight-counters 1 %016" PRIx64 "\n", hash_bytes(rest));
  return line.data();
}

}  // namespace

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  for (const std::string_view piece : machine::pieces_of(text, ",")) {
    if (const std::string_view part = machine::trimmed(piece); !part.empty()) parts.emplace_back(part);
  }
  return parts;
}

std::string Entry::text(const std::string& key) const {
  const auto found = fields.find(key);
  return found == fields.end() ? "" : found->second;
}

int64_t Entry::number(const std::string& key) const {
  return fields.contains(key) ? std::strtoll(text(key).c_str(), nullptr, 10) : -1;
}

std::vector<std::string> Entry::list(const std::string& key) const { return split_at_commas(text(key)); }

void Entry::set(const std::string& key, const std::vector<std::string>& list) {
  fields[key] = joined(list, ",");
}

std::string Entry::bytes() const {
  std::string rest;
  for (auto [key, value] : fields) {
    std::ranges::replace(value, '\n', ' ');
    rest.append(key).append("=").append(value).append("\n");
  }
  rest.append("\n").append(data);
  return first_line_for(rest) + rest;
}

std::optional<Entry> Entry::parse(std::string_view bytes) {
  std::string_view rest = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(first_line_for(rest))) return std::nullopt;
  Entry entry;
  for (size_t end = 0; (end = rest.find('\n')) != rest.npos;) {
    const std::string_view line = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    if (line.empty()) break;
    entry.fields.emplace(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
  }
  entry.data = rest;
  return entry;
}

}  // namespace hindsight::counters
