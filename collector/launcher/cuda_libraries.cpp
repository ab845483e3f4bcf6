#include "collector/launcher/cuda_libraries.h"

#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "collector/cuda_library_names.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/file.h"
#include "formats/hash.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;

std::string version_in_name(const fs::path& file) {
  const std::string name = file.filename();
  const size_t suffix = name.find(".so.");
  return suffix == std::string::npos ? "" : name.substr(suffix + 4);
}

bool lists(const fs::path& record, const std::string& entry) {
  std::ifstream lines(record);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(entry)) return true;
  }
  return false;
}

// NVIDIA's wheels name a library only by its soname. The folder NAME-VERSION.dist-info of the wheel
// that lists the file has the rest.
std::string version_of_wheel(const fs::path& file) {
  const std::string path = file;
  const size_t root = path.rfind("/nvidia/");
  if (root == std::string::npos) return "";
  std::error_code ignored;
  for (const fs::path& folder : fs::directory_iterator(path.substr(0, root + 1), ignored)) {
    const std::string wheel = folder.stem();
    if (folder.extension() == ".dist-info" && wheel.starts_with("nvidia") &&
        lists(folder / "RECORD", path.substr(root + 1) + ","))
      return wheel.substr(wheel.rfind('-') + 1);
  }
  return "";
}

// Where no version is to be found, the size still tells two builds apart.
std::string version_of(const fs::path& file) {
  if (std::string version = version_of_wheel(file); !version.empty()) return version;
  std::string version = version_in_name(file);
  if (version.find('.') != std::string::npos) return version;
  std::error_code unreadable;
  const uintmax_t bytes = fs::file_size(file, unreadable);
  if (version.empty()) version = "unknown";
  return unreadable ? version : version + " (a file of " + std::to_string(bytes) + " bytes)";
}

void add_value(std::set<std::string>& values, const std::string& key, const std::string& value,
               hind::Facts& facts) {
  values.insert(value);
  std::string all;
  for (const std::string& each : values) all += (all.empty() ? "" : ", ") + each;
  add_setting(facts, key, all);
}

}  // namespace

void CudaLibraries::add(const std::string& loaded_as, const std::string& real_path, hind::Facts& facts) {
  const std::string name(cuda_library_name(loaded_as));
  const std::string& path = real_path.empty() ? loaded_as : real_path;
  if (name.empty() || !seen_paths_.insert(path).second) return;
  const std::string version = version_of(path);
  add_value(versions_["library." + name], "library." + name, version, facts);
  unsigned major = 0;
  unsigned minor = 0;
  if (name == "cudart" && std::sscanf(version.c_str(), "%3u.%2u", &major, &minor) == 2)
    add_setting(facts, "cuda_runtime_version", std::to_string(major * 1000 + minor * 10));
}

void CudaLibraries::add_cupti(const std::string& path, hind::Facts& facts) {
  constexpr uint64_t kLargestCupti = uint64_t{32} << 20;
  if (!seen_paths_.insert(path).second) return;
  try {
    const File file = File::open_for_reading(path);
    if (file.size() > kLargestCupti) return;
    std::array<char, 17> digits{};
    std::snprintf(digits.data(), digits.size(), "%016" PRIx64, hash_bytes(file.read_at(0, file.size())));
    add_value(versions_["cupti_hash"], "cupti_hash", digits.data(), facts);
  } catch (const Error&) {
    // The process may see other files than we do. An unknown setting is left out.
    return;
  }
}

}  // namespace hindsight::launcher
