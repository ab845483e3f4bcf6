#pragma once

#include <chrono>

#include "collector/launcher/cupti_decoder.h"
#include "collector/launcher/nvtx_decoder.h"

namespace hindsight::launcher {

// Writes the note `stall` when a process makes no progress while something is in flight, and turns
// it into mere information if the process then moves on. It only reads: nothing is flushed.
//
// While CUDA has something in flight, progress is GPU work finishing, so that a thread which polls
// cannot hide a hang. With only ranges open, it is any record.
class StallWatch {
 public:
  // `cupti` may be null.
  StallWatch(Timeline& timeline, int64_t pid, const NvtxDecoder& nvtx, CuptiDecoder* cupti)
      : timeline_(timeline), pid_(pid), nvtx_(nvtx), cupti_(cupti) {}

  void saw_records() { ++drains_; }

  // Call a few times a second.
  void check();

  // Call after the last record, before what is open is closed.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  // Unchanged for as long as a stall lasts.
  struct Standing {
    bool in_cuda = false;
    uint64_t progress = 0;
    uint32_t oldest = 0;  // A correlation id.

    bool operator==(const Standing&) const = default;
  };

  struct Patience {
    Seconds limit = first_limit();
    int ended_stalls = 0;
  };

  struct Ended {
    std::string text;
    Seconds waited;
    uint64_t abandoned_before;
  };

  static Seconds first_limit();
  void judge_ended(const GpuProgress& progress);
  void move_on(const std::optional<Standing>& standing, const GpuProgress& progress);
  void report(const InFlight& in_flight, Seconds waited);

  Timeline& timeline_;
  int64_t pid_;
  const NvtxDecoder& nvtx_;
  CuptiDecoder* cupti_;

  uint64_t drains_ = 0;
  GpuProgress progress_;
  std::optional<Standing> standing_;  // Nothing if nothing is in flight.
  Clock::time_point since_;
  std::string reported_;  // The note's text while the stall lasts.
  std::optional<Ended> ended_;
  std::array<Patience, 2> patience_;  // By Standing::in_cuda.
};

}  // namespace hindsight::launcher
