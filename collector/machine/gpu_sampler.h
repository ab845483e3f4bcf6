#pragma once

#include <vector>

#include "collector/machine/gpu_description.h"

namespace hindsight::machine {

struct GpuSample {
  int64_t realtime_ns;
  int64_t device;
  size_t metric;
  double value;

  const char* name() const;
};

// Reads one GPU's metrics. Use it only inside a Probe.
class GpuSampler {
 public:
  GpuSampler(const nvml::Library& nvml, const Gpu& gpu);

  // Measuring PCIe traffic blocks for 40 ms, so the caller says when. A lost GPU is not asked again.
  std::vector<GpuSample> sample(bool with_traffic);

  const Gpu& gpu() const { return gpu_; }
  bool lost() const { return lost_; }

 private:
  struct State {
    size_t way = 0;  // Past the last if the metric is unsupported.
    std::optional<double> first;
    std::optional<double> written;
    int rounds_unwritten = 0;
  };

  std::optional<double> read(size_t metric);

  const nvml::Library& nvml_;
  const Gpu& gpu_;
  std::vector<State> states_;
  bool lost_;
};

}  // namespace hindsight::machine
