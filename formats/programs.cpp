#include "formats/programs.h"

#include <unistd.h>

#include <algorithm>

#include "formats/process_environment.h"

namespace hindsight {
namespace {

namespace fs = std::filesystem;

// An empty entry is the current folder.
std::vector<std::string> path_folders(const std::string& list) {
  std::vector<std::string> folders(1);
  for (const char c : list) c == ':' ? folders.emplace_back() : folders.back() += c;
  return folders;
}

// It stops at the first, since a later folder may be on a mount that hangs.
std::optional<fs::path> first_file(const std::string& name, const std::vector<std::string>& folders,
                                   int access_mode) {
  for (const std::string& folder : folders) {
    fs::path file = fs::path(folder) / name;
    if (std::error_code ignored; fs::is_regular_file(file, ignored) && access(file.c_str(), access_mode) == 0)
      return file;
  }
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> find_helper(const std::string& name, const std::vector<std::string>& more_folders) {
  std::vector<std::string> folders = path_folders(environment_value("PATH"));
  folders.insert(folders.end(), more_folders.begin(), more_folders.end());
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  return first_file(name, folders, X_OK);
}

std::optional<fs::path> find_command(const std::string& name) {
  if (std::error_code ignored; name.find('/') != std::string::npos)
    return fs::exists(name, ignored) ? std::optional<fs::path>(name) : std::nullopt;
  const std::vector<std::string> folders = path_folders(environment_value("PATH", "/bin:/usr/bin"));
  const std::optional<fs::path> runnable = first_file(name, folders, X_OK);
  return runnable ? runnable : first_file(name, folders, F_OK);
}

std::vector<char*> exec_list(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace hindsight
