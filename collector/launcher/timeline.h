#pragma once

#include <functional>

#include "formats/batch.h"

namespace hindsight::launcher {

// The segment being filled, and the capture's clock.
struct Timeline {
  int64_t time_zero_ns = 0;  // CLOCK_REALTIME.
  std::function<void(const Batch&)> write;
  uint64_t generation = 1;  // Changes when the batch is cleared, which voids its ids.
  size_t events = 0;
  Batch batch;

  int64_t since_zero(uint64_t realtime_ns) const { return static_cast<int64_t>(realtime_ns - time_zero_ns); }

  // May write the segment.
  void add(Kind kind, const Event& event) {
    constexpr size_t kEventsBetweenChecks = 1024;
    batch[kind].append(event);
    if (++events % kEventsBetweenChecks == 0 && batch.full()) flush();
  }

  void flush() {
    write(batch);
    batch.clear();
    ++generation;
  }
};

}  // namespace hindsight::launcher
