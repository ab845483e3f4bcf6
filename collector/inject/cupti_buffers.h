#pragma once

#include <bitset>
#include <unordered_set>

#include "collector/inject/cupti_library.h"
#include "collector/inject/cupti_names.h"

namespace hindsight::inject {

// Lends CUPTI its buffers and copies the records that come back to the spool. The buffers are the
// GPU area's, or the heap's when CUPTI holds all of those. CUPTI calls in with its own locks held,
// so none of ours is held while calling CUPTI.
class CuptiBuffers {
 public:
  static constexpr size_t kBufferBytes = spool::GpuArea::kBufferBytes;

  CuptiBuffers(const CuptiLibrary& cupti, ProcessLog& process, spool::GpuArea& area, CuptiNames& names)
      : cupti_(cupti), process_(process), area_(area), names_(names) {}

  // Keeps the records of this kind. Call it before CUPTI has any buffer.
  void accept(CUpti_ActivityKind kind);

  // Leaves out the CUDA calls of the library's own thread.
  void ignore_calls_of(uint32_t tid) { own_tid_ = tid; }

  // A zeroed buffer, or null if the process is out of memory. CUPTI then counts what it drops.
  uint8_t* lend();
  void take_back(uint8_t* buffer, size_t valid_bytes);

  // Saves the names in the records that CUPTI has written since the last look. It never waits for
  // another look, and calls neither CUPTI nor the driver.
  void look();

  // Whether a look has found GPU work in a buffer that CUPTI still holds.
  bool holds_gpu_work() const { return with_work_ != 0; }

  // Whether CUPTI holds buffers that a look does not cover.
  bool lent_from_heap();

 private:
  void forward_all(uint8_t* buffer, size_t valid_bytes, std::atomic<uint32_t>& forwarded);
  void forward(const CUpti_Activity& record, size_t bytes);
  void look_into(size_t index);

  const CuptiLibrary& cupti_;
  ProcessLog& process_;
  spool::GpuArea& area_;
  CuptiNames& names_;
  std::bitset<spool::GpuArea::kKindCount> accepted_;
  std::atomic<uint32_t> own_tid_ = 0;

  std::mutex lending_mutex_;
  uint32_t in_use_ = 0;  // A bit for each buffer of the area that is lent or not yet zeroed.
  std::unordered_set<uint8_t*> from_heap_;

  std::mutex look_mutex_;
  std::array<size_t, spool::GpuArea::kBufferCount> looked_at_{};
  std::atomic<uint32_t> with_work_ = 0;
};

}  // namespace hindsight::inject
