#pragma once

#include "collector/clock.h"
#include "collector/launcher/window.h"
#include "formats/batch.h"

namespace hindsight::launcher {

// The segment being filled, and the capture's clock.
struct Timeline {
  int64_t time_zero_ns = 0;     // CLOCK_REALTIME.
  uint64_t generation = 1;      // Changes when the batch is cleared, which voids its ids.
  size_t open_range_bytes = 0;  // What the NVTX decoders hold, which share one limit.
  Window window;
  Batch batch;

  int64_t since_zero(uint64_t realtime_ns) const { return static_cast<int64_t>(realtime_ns - time_zero_ns); }
  int64_t now() const { return since_zero(now_ns(CLOCK_REALTIME)); }

  void add(Kind kind, const Event& event) {
    if (window.contains(event.start)) batch[kind].append(event);
  }

  // Adds a gap, unless the loss fell outside the times that the user wants.
  void add_dropped(const std::string& text, int64_t events,
                   std::optional<std::pair<int64_t, int64_t>> realtimes, int64_t pid = kMissing);

  void clear() {
    batch.clear();
    ++generation;
  }
};

}  // namespace hindsight::launcher
