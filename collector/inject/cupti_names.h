#pragma once

#include <unordered_map>

#include "collector/inject/process_log.h"
#include "collector/spool/gpu_area.h"

namespace hindsight::inject {

// Stores the names of kernels, devices and calls in the spool, and lists them in the GPU area so
// that undelivered records can be named without this process. Any thread may use it.
class CuptiNames {
 public:
  CuptiNames(SpoolWriter& spool, spool::GpuArea::Head& area) : spool_(spool), area_(area) {}

  std::optional<spool::StoredName> find(uint64_t key);

  // Nothing if the space for names has run out.
  std::optional<spool::StoredName> store(uint64_t key, std::string_view text);

  // For an address from a record that CUPTI may still be writing, and so may not be a name's.
  void store_if_readable(uint64_t address);

 private:
  SpoolWriter& spool_;
  spool::GpuArea::Head& area_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, spool::StoredName> places_;
};

}  // namespace hindsight::inject
