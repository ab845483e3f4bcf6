#include "collector/machine/system_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace hindsight::machine {

std::string system_root() {
  const char* root = std::getenv("HINDSIGHT_SYSTEM_ROOT");
  return root != nullptr ? root : "";
}

std::filesystem::path system_path(const std::string& path) { return system_root() + path; }

bool system_has(const std::string& path) { return access(system_path(path).c_str(), F_OK) == 0; }

std::string system_text(const std::string& path) {
  constexpr size_t kLongestFile = 4 << 20;
  const int descriptor = open(system_path(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return {};
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t bytes = 0;
       text.size() < kLongestFile && (bytes = read(descriptor, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), bytes);
  close(descriptor);
  return std::string(trimmed(text));
}

std::vector<std::string> system_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(system_path(path), error), end; entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names, [](const std::string& left, const std::string& right) {
    return left.size() != right.size() ? left.size() < right.size() : left < right;
  });
  return names;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(separators, begin), text.size());
    if (end > begin) pieces.emplace_back(text.substr(begin, end - begin));
  }
  return pieces;
}

std::string joined(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) text.append(&piece == pieces.data() ? "" : separator).append(piece);
  return text;
}

std::string field_in(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (at > 0 && text[at - 1] != '\n') continue;
    std::string_view rest = text.substr(at + key.size());
    rest = trimmed(rest.substr(0, rest.find('\n')));
    if (!rest.starts_with(':') && !rest.starts_with('=')) continue;
    rest = trimmed(rest.substr(1));
    if (rest.size() >= 2 && rest.front() == '"' && rest.back() == '"') rest = rest.substr(1, rest.size() - 2);
    return std::string(rest);
  }
  return {};
}

std::optional<int64_t> leading_number(std::string_view text, int base) {
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number, base).ec != std::errc()) return {};
  return number;
}

std::optional<int64_t> memory_field(std::string_view meminfo, std::string_view key) {
  const auto kibibytes = leading_number(field_in(meminfo, key));
  int64_t bytes = 0;
  if (!kibibytes || __builtin_mul_overflow(*kibibytes, 1024, &bytes)) return {};
  return bytes;
}

}  // namespace hindsight::machine
