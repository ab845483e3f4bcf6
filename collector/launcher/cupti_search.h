#pragma once

// Where CUPTI is on this machine. `driver_version` is what cuda_driver_version() gives,
// `own_libraries` the folder of the injected library, and `command` may be empty.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hindsight::launcher {

// The places to try for a CUPTI that suits the driver, best first, separated by colons.
std::string cupti_candidates(std::optional<int> driver_version, const std::filesystem::path& own_libraries,
                             const std::vector<std::string>& command);

struct CuptiChoice {
  std::string path;           // Empty if there is no CUPTI that can be loaded.
  std::string problem;        // The loader's reason, if the one in HINDSIGHT_CUPTI cannot be.
  int oldest_driver = 0;      // The CUDA level that it needs, such as 12000. 0 if its name does not tell.
  bool suits_driver = false;  // Also true if there is no driver to compare with.
};

// The CUPTI that `record` would use unless the program brings its own; or, if none suits the driver,
// one that is too new. It loads the library into this process, and calls nothing in it.
CuptiChoice choose_cupti(std::optional<int> driver_version, const std::filesystem::path& own_libraries,
                         const std::vector<std::string>& command);

}  // namespace hindsight::launcher
