#pragma once

// The Probe that talks to NVML, and the messages that it sends.

#include <chrono>
#include <optional>

#include "collector/machine/gpu_sampler.h"
#include "collector/machine/probe.h"

namespace hindsight::machine {

enum GpuMessage : char {
  kNvmlAbsent = 1,  // Nothing more.
  kNvmlFailed,      // Why, as text.
  kGpuInstance,     // GpuInstance.
  kGpuFacts,        // A serialised hind::Facts with the devices and their settings.
  kGpuSample,       // GpuSample.
  kRoundEnded,      // Nothing more.
  kGpuXid,          // GpuEvent.
  kGpuLost,         // GpuEvent.
};

struct GpuInstance {
  int64_t device;
  int64_t instance;
};

struct GpuEvent {
  int64_t realtime_ns;
  int64_t device;
  int64_t xid;
  int64_t instance;
};

// Describes the GPUs, then samples them until it is asked to stop. With no period it takes one round.
void watch_gpus(Probe::Link& link, std::optional<std::chrono::nanoseconds> period);

}  // namespace hindsight::machine
