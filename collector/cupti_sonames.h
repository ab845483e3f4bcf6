#pragma once

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <string>

namespace hindsight {

struct CuptiSoname {
  const char* name;
  int oldest_driver;  // As cuDriverGetVersion counts.
};

// Newest first. An older CUPTI works with a newer driver, but not the reverse.
inline constexpr std::array<CuptiSoname, 3> kCuptiSonames{
    {{"libcupti.so.13", 13000}, {"libcupti.so.12", 12000}, {"libcupti.so.11.8", 11000}}};

// The file that dlopen found.
inline std::string path_of_library(void* handle) {
  const link_map* map = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

}  // namespace hindsight
