#pragma once

#include <string>
#include <vector>

#include "collector/machine/nvml.h"
#include "formats/capture.pb.h"

namespace hindsight::machine {

// A GPU, or a MIG instance of one.
struct Gpu {
  nvml::Device handle = nullptr;
  nvml::Result status = nvml::kSuccess;  // Why there is no handle.
  unsigned instance = nvml::kNoInstance;
  hind::Device device;  // A GPU's ordinal is its NVML index. Instances are numbered after the last GPU.

  bool is_instance() const { return device.has_mig_uuid(); }
};

// These can hang, so call them only inside a Probe. Without NVML they give what the kernel module lists.
std::vector<Gpu> find_gpus(const nvml::Library& nvml);
void describe_gpus(const nvml::Library& nvml, const std::vector<Gpu>& gpus, hind::Facts& facts);

}  // namespace hindsight::machine
