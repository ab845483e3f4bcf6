#include "collector/machine/system_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include "formats/process_environment.h"

namespace hindsight::machine {

std::string system_root() { return environment_value("HINDSIGHT_SYSTEM_ROOT"); }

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

}  // namespace hindsight::machine
