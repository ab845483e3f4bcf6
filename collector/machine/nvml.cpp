#include "collector/machine/nvml.h"

#include <dlfcn.h>

namespace hindsight::nvml {

Library::Library() {
  void* handle = dlopen(kSoname, RTLD_LAZY);
  if (handle == nullptr) return;
  const auto find = [&]<class Pointer>(Pointer& address, const char* name) {
    address = reinterpret_cast<Pointer>(dlsym(handle, name));
  };
#define HINDSIGHT_FIND(name, ...) find((name).address, "nvml" #name);
  HINDSIGHT_NVML_FUNCTIONS(HINDSIGHT_FIND)
#undef HINDSIGHT_FIND
  find(error_string_, "nvmlErrorString");
  status = Init_v2();
}

std::string Library::describe(Result result) const {
  if (result == kLibraryNotFound) return std::string(kSoname) + " was not found";
  const char* text = error_string_ != nullptr ? error_string_(result) : nullptr;
  return text != nullptr ? text : "error " + std::to_string(result);
}

}  // namespace hindsight::nvml
