#pragma once

// What the NVIDIA kernel module says about itself in /proc/driver/nvidia.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight::machine {

struct KernelModule {
  std::string version;
  std::string flavour;  // "open", "proprietary", or empty if unknown.
};

std::optional<KernelModule> kernel_module();
std::map<std::string, std::string> module_parameters();

struct ListedGpu {
  std::string pci_bus;
  std::string name;
  std::string uuid;
  std::string vbios;
  std::string gsp_firmware;
};

// In PCI order. This asks the GPUs and can hang, so call it only inside a Probe.
std::vector<ListedGpu> gpus_listed_by_module();

// An address in the driver's, NVML's or the kernel's spelling, as "0000:3b:00.0". Empty if it is none.
std::string pci_address(std::string_view text);

// "GPU-..." or "MIG-..." as capture.proto spells a UUID. Empty if it is none.
std::string bare_uuid(std::string_view text);

}  // namespace hindsight::machine
