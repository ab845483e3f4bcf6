#include "collector/launcher/gpu_support.h"

#include <dlfcn.h>

#include <vector>

#include "collector/cupti_sonames.h"

namespace hindsight::launcher {

using spool::CuptiProblem;

std::optional<int> cuda_driver_version() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return std::nullopt;
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  if (get_version == nullptr || get_version(&version) != 0) return std::nullopt;
  return version;
}

std::string cupti_candidates(std::optional<int> driver_version, const std::filesystem::path& own_libraries) {
  // The empty folder leaves the search to the dynamic loader.
  std::vector<std::filesystem::path> folders{own_libraries, ""};
  for (const char* toolkit :
       std::initializer_list<const char*>{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                          std::getenv("CONDA_PREFIX"), "/usr/local/cuda"}) {
    if (toolkit == nullptr || *toolkit == '\0') continue;
    for (const char* folder : {"lib64", "extras/CUPTI/lib64", "lib"})
      folders.push_back(std::filesystem::path(toolkit) / folder);
  }
  std::string list;
  for (const CuptiSoname& soname : kCuptiSonames) {
    if (driver_version && *driver_version < soname.oldest_driver) continue;
    for (const auto& folder : folders) list += (list.empty() ? "" : ":") + (folder / soname.name).string();
  }
  return list;
}

Explanation explain(CuptiProblem problem, std::string_view details) {
  const std::string detail = " (" + std::string(details) + ").";
  switch (problem) {
    case CuptiProblem::kNotBuilt:
      return {"this Hindsight was built without the CUDA Toolkit, so it records only NVTX.",
              "Install the toolkit, version 12 or later, and build again."};
    case CuptiProblem::kNotFound:
      return {"CUPTI was not found" + detail, "Set HINDSIGHT_CUPTI to the path of libcupti.so."};
    case CuptiProblem::kRival:
      return {"another profiler or debugger holds CUPTI" + detail, "Run the program without it."};
    default:
      return {"CUPTI failed" + detail,
              "Set HINDSIGHT_CUPTI to a libcupti.so that suits the driver and the GPU."};
  }
}

Explanation explain_silence(bool has_driver, bool cuda_started) {
  if (cuda_started) {
    return {"the program started CUDA, but CUPTI reported no kernel, copy or memset.",
            "If it did use the GPU, turn off any profiler inside it, such as torch.profiler."};
  }
  if (!has_driver) {
    return {"this machine has no NVIDIA driver (libcuda.so.1), so only NVTX was recorded.",
            "Record on a machine with a GPU. In a container, pass the GPU through."};
  }
#ifdef HINDSIGHT_HAS_CUPTI
  return {"the program never started CUDA.",
          "If it should have, check that it sees a GPU and passes its environment on to its children."};
#else
  return explain(CuptiProblem::kNotBuilt, "");
#endif
}

}  // namespace hindsight::launcher
