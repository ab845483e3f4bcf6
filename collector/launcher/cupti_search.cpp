#include "collector/launcher/cupti_search.h"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>

#include "collector/cupti_sonames.h"
#include "collector/spool/layout.h"
#include "formats/machine_text.h"
#include "formats/process_environment.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

Paths paths_in(const char* variable) {
  const std::vector<std::string> paths = machine::split(environment_value(variable), ":");
  return {paths.begin(), paths.end()};
}

void add_matches(const fs::path& pattern, Paths& paths) {
  glob_t found{};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
}

// A virtual environment's interpreter is a link out of it, so links are not followed.
Paths wheel_folders(const std::vector<std::string>& command) {
  Paths prefixes;
  if (!command.empty() && fs::path(command[0]).has_parent_path())
    prefixes.push_back(fs::path(command[0]).parent_path() / "..");
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const fs::path& prefix : paths_in(variable)) prefixes.push_back(prefix);
  }
  for (const fs::path& programs : paths_in("PATH")) prefixes.push_back(programs / "..");
  for (const fs::path& home : paths_in("HOME")) prefixes.push_back(home / ".local");

  Paths packages = paths_in("PYTHONPATH");
  for (const fs::path& prefix : prefixes) add_matches(prefix / "lib*/python3*/*-packages", packages);
  Paths folders;
  for (const fs::path& folder : packages) {
    for (const char* wheel : {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"}) folders.push_back(folder / wheel);
  }
  return folders;
}

// The empty folder leaves the search to the dynamic loader.
Paths installed_folders(const std::vector<std::string>& command) {
  Paths folders = wheel_folders(command);
  folders.emplace_back();
  Paths toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    for (const fs::path& toolkit : paths_in(variable)) toolkits.push_back(toolkit);
  }
  add_matches("/usr/local/cuda*", toolkits);
  for (const fs::path& toolkit : toolkits) {
    for (const char* folder : {"lib64", "extras/CUPTI/lib64", "lib"}) folders.push_back(toolkit / folder);
  }
  return folders;
}

// A CUPTI packed with Hindsight comes first whatever its age, so that it is the same on every driver.
Paths candidates(std::optional<int> driver_version, const fs::path& own_libraries,
                 const std::vector<std::string>& command) {
  Paths found;
  for (const Paths& folders : {Paths{own_libraries}, installed_folders(command)}) {
    for (const CuptiSoname& soname : kCuptiSonames) {
      if (driver_version && *driver_version < soname.oldest_driver) continue;
      for (const fs::path& folder : folders) {
        std::error_code absent;
        const fs::path file = folder.empty() ? soname.name : fs::canonical(folder, absent) / soname.name;
        const bool exists = folder.empty() || (!absent && fs::exists(file, absent));
        if (exists && std::ranges::find(found, file) == found.end()) found.push_back(file);
      }
    }
  }
  return found;
}

CuptiChoice try_loading(const fs::path& file, std::optional<int> driver_version) {
  void* handle = dlopen(file.c_str(), RTLD_LAZY);
  if (handle == nullptr) return {.problem = dlerror()};
  CuptiChoice choice{.path = path_of_library(handle)};
  for (const CuptiSoname& soname : kCuptiSonames) {
    if (dlopen(soname.name, RTLD_LAZY | RTLD_NOLOAD) == handle) choice.oldest_driver = soname.oldest_driver;
  }
  choice.suits_driver = !driver_version || *driver_version >= choice.oldest_driver;
  return choice;
}

}  // namespace

std::string cupti_candidates(std::optional<int> driver_version, const fs::path& own_libraries,
                             const std::vector<std::string>& command) {
  std::string list;
  for (const fs::path& file : candidates(driver_version, own_libraries, command))
    list += (list.empty() ? "" : ":") + file.string();
  return list;
}

CuptiChoice choose_cupti(std::optional<int> driver_version, const fs::path& own_libraries,
                         const std::vector<std::string>& command) {
  const std::string chosen = environment_value(spool::kCuptiVariable);
  if (!chosen.empty()) return try_loading(chosen, driver_version);
  for (const std::optional<int> limit : {driver_version, std::optional<int>()}) {
    for (const fs::path& file : candidates(limit, own_libraries, command)) {
      if (CuptiChoice choice = try_loading(file, driver_version); !choice.path.empty()) return choice;
    }
  }
  return {};
}

}  // namespace hindsight::launcher
