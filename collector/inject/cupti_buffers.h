#pragma once

#include <unordered_map>

#include "collector/inject/cupti_library.h"
#include "collector/inject/process_log.h"

namespace hindsight::inject {

// Lends CUPTI its buffers and copies the records that come back to the spool. CUPTI calls in with
// its own locks held, so none of ours is held while calling CUPTI.
class CuptiBuffers {
 public:
  static constexpr size_t kBufferBytes = size_t{1} << 20;

  CuptiBuffers(const CuptiLibrary& cupti, ProcessLog& process) : cupti_(cupti), process_(process) {}

  // Keeps the records of this kind. Call it before CUPTI has any buffer.
  void accept(CUpti_ActivityKind kind);

  // Leaves out the CUDA calls of the library's own thread.
  void ignore_calls_of(uint32_t tid) { own_tid_ = tid; }

  // A zeroed buffer, or null if the process is out of memory. CUPTI then counts what it drops.
  uint8_t* lend();
  void take_back(uint8_t* buffer, size_t valid_bytes);

 private:
  void forward(const CUpti_Activity& record);
  const char* name_of(const CUpti_Activity& record) const;
  std::optional<spool::StoredName> stored(const char* name, size_t spare);

  const CuptiLibrary& cupti_;
  ProcessLog& process_;
  std::vector<size_t> record_bytes_;  // By kind.
  std::atomic<uint32_t> own_tid_ = 0;

  std::mutex spare_mutex_;
  std::vector<uint8_t*> spare_;

  std::mutex names_mutex_;
  std::unordered_map<const char*, spool::StoredName> names_;
};

}  // namespace hindsight::inject
