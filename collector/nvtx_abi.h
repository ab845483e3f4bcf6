#pragma once

// The part of NVTX's binary interface that a tool needs, so that recording NVTX needs no CUDA
// Toolkit. tests/fake/nvtx_abi_check.cpp holds it to NVIDIA's header.

#include <cstddef>
#include <cstdint>

namespace hindsight::nvtx {

inline constexpr char kInjectionVariable[] = "NVTX_INJECTION64_PATH";

inline constexpr uint32_t kCallbacksTable = 1;
inline constexpr int32_t kArgbColor = 1;

enum Module : int { kCore = 1, kCore2 = 5 };

enum CoreCall : unsigned {
  kMarkEx = 1,
  kMarkA,
  kMarkW,
  kRangeStartEx,
  kRangeStartA,
  kRangeStartW,
  kRangeEnd,
  kRangePushEx,
  kRangePushA,
  kRangePushW,
  kRangePop,
  kNameCategoryA,
  kNameCategoryW,
  kNameOsThreadA,
  kNameOsThreadW,
};

enum Core2Call : unsigned {
  kDomainMarkEx = 1,
  kDomainRangeStartEx,
  kDomainRangeEnd,
  kDomainRangePushEx,
  kDomainRangePop,
  kDomainNameCategoryA = 8,
  kDomainNameCategoryW,
  kDomainRegisterStringA,
  kDomainRegisterStringW,
  kDomainCreateA,
  kDomainCreateW,
};

enum MessageType : int32_t { kAscii = 1, kWide, kRegistered };
enum PayloadType : int32_t { kUint64 = 1, kInt64, kDouble, kUint32, kInt32, kFloat };

struct EventAttributes {
  uint16_t version;
  uint16_t size;
  uint32_t category;
  int32_t color_type;
  uint32_t color;
  int32_t payload_type;
  int32_t reserved;
  uint64_t payload;
  int32_t message_type;
  const void* message;
};

using Function = void (*)();

struct Callbacks {
  size_t size;
  // Gives the address of each of a module's function pointers, by call.
  int (*function_table)(Module module, Function*** slots, unsigned* last_call);
};

using GetExportTable = const void* (*)(uint32_t table);

}  // namespace hindsight::nvtx
