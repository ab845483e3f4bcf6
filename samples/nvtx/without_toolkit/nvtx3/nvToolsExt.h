#pragma once

// Stands in for NVIDIA's header where there is no CUDA Toolkit. It has only the calls that the
// sample makes, and reaches a tool the same way.

#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "collector/nvtx_abi.h"

namespace hindsight::nvtx {

inline std::array<Function, kNameOsThreadW + 1> core_functions{};

inline int core_table(Module module, Function*** slots, unsigned* last_call) {
  static std::array<Function*, core_functions.size()> addresses;
  for (size_t call = 0; call < addresses.size(); ++call) addresses[call] = &core_functions[call];
  *slots = addresses.data();
  *last_call = addresses.size() - 1;
  return module == kCore ? 1 : 0;
}

inline bool attach_tool() {
  static constexpr Callbacks kCallbacks{sizeof(Callbacks), core_table};
  const char* path = std::getenv(kInjectionVariable);
  void* tool = path == nullptr ? nullptr : dlopen(path, RTLD_LAZY);
  void* entry = tool == nullptr ? nullptr : dlsym(tool, "InitializeInjectionNvtx2");
  const GetExportTable tables = [](uint32_t table) -> const void* {
    return table == kCallbacksTable ? &kCallbacks : nullptr;
  };
  return entry != nullptr && reinterpret_cast<int (*)(GetExportTable)>(entry)(tables) != 0;
}

template <class Result, class... Arguments>
Result call(CoreCall which, Arguments... arguments) {
  static const bool attached = attach_tool();
  return attached ? reinterpret_cast<Result (*)(Arguments...)>(core_functions[which])(arguments...)
                  : Result();
}

}  // namespace hindsight::nvtx

using hindsight::nvtx::call;
using nvtxRangeId_t = uint64_t;

inline int nvtxRangePushA(const char* text) { return call<int>(hindsight::nvtx::kRangePushA, text); }
inline int nvtxRangePop() { return call<int>(hindsight::nvtx::kRangePop); }
inline void nvtxMarkA(const char* text) { call<void>(hindsight::nvtx::kMarkA, text); }
inline nvtxRangeId_t nvtxRangeStartA(const char* text) {
  return call<nvtxRangeId_t>(hindsight::nvtx::kRangeStartA, text);
}
inline void nvtxRangeEnd(nvtxRangeId_t id) { call<void>(hindsight::nvtx::kRangeEnd, id); }
inline void nvtxNameOsThreadA(uint32_t tid, const char* name) {
  call<void>(hindsight::nvtx::kNameOsThreadA, tid, name);
}
