#pragma once

// A process that traces CUDA keeps a second file beside its spool. It holds the buffers that CUPTI
// writes into, and what is needed to read them from outside: the launcher looks there during a
// stall, and salvages what CUPTI never delivered.

#include <string>

#include "collector/spool/layout.h"
#include "collector/spool/records.h"

namespace hindsight::spool {

inline std::string gpu_area_name(const Identity& identity) {
  return std::to_string(identity.pid) + "-" + std::to_string(identity.created_ns) + ".cupti";
}

// A name's key is the address that CUPTI's records hold, or this for a call.
constexpr uint64_t call_key(uint32_t kind, uint32_t id) {
  return uint64_t{1} << 63 | uint64_t{kind} << 32 | id;
}

struct GpuArea {
  static constexpr uint64_t kMagic = 0x01'41'45'52'41'47'53'48;  // "HSGAREA" and the layout's version.
  static constexpr size_t kBufferBytes = size_t{1} << 20;
  static constexpr size_t kBufferCount = 32;
  static constexpr size_t kKindCount = 128;

  struct Name {
    uint64_t key;
    StoredName place;
  };

  // A call that can wait for the GPU, and has not returned.
  struct alignas(kCacheLine) OpenCall {
    std::atomic<uint32_t> tid;   // 0 if the slot is free.
    std::atomic<int64_t> start;  // On CUPTI's clock. 0 until the rest is filled in.
    std::atomic<uint32_t> kind;
    std::atomic<uint32_t> id;
    std::atomic<uint32_t> correlation;
  };

  struct Head {
    std::atomic<uint64_t> magic;
    std::array<char, 40> boot_id;
    std::array<std::atomic<uint32_t>, kKindCount> record_bytes;  // By kind. 0 if unknown.

    std::atomic<uint32_t> lent;  // A bit for each buffer that CUPTI holds.
    // How much of a lent buffer has gone to the spool. It moves before the record does, so a crash
    // between the two loses that record rather than repeating it.
    std::array<std::atomic<uint32_t>, kBufferCount> forwarded;

    // Waits for the GPU that have returned since CUPTI last wrote a record for us.
    std::atomic<uint32_t> unanswered;
    std::array<OpenCall, 1024> calls;

    std::atomic<uint32_t> name_count;
    std::array<Name, 65536> names;  // A later entry replaces an earlier one with its key.
  } head;

  alignas(4096) std::array<std::array<uint8_t, kBufferBytes>, kBufferCount> buffers;
};

}  // namespace hindsight::spool
