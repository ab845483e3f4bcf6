#include <unistd.h>

#include <algorithm>
#include <map>

#include "collector/doctor/sections.h"
#include "collector/machine/driver_files.h"
#include "collector/machine/host_description.h"
#include "collector/machine/nvml_abi.h"
#include "collector/machine/system_files.h"
#include "formats/facts.h"

namespace hindsight::doctor {
namespace {

using namespace machine;
using Module = std::optional<KernelModule>;

constexpr char kPassIn[] = "Start the container with the GPU: `--gpus all` for Docker, `--nv` for Apptainer.";
constexpr char kUpdated[] = "Reboot if the driver was just updated. Otherwise install both from one release.";
constexpr char kHung[] = "Look for Xids with `dmesg`, and restart the machine if a GPU has hung.";

bool has_nvidia_gpu() {
  const std::string devices = "/sys/bus/pci/devices/";
  return std::ranges::any_of(system_folder(devices), [&](const std::string& name) {
    return system_text(devices + name + "/vendor") == "0x10de" &&
           system_text(devices + name + "/class").starts_with("0x03");
  });
}

// Here the driver has neither the usual module nor the usual device files.
std::string unusual_platform() {
  return is_wsl() ? "WSL" : system_has("/etc/nv_tegra_release") ? "Jetson" : "";
}

Finding check_module(const Module& module, const Trials& trials) {
  if (module) return ok(module->version + (module->flavour.empty() ? "" : ", " + module->flavour));
  if (!unusual_platform().empty()) return note("On " + unusual_platform() + ", the usual one is not needed.");
  if (trials.cuda_works()) return note("None can be seen from here, but CUDA starts.");
  if (system_has("/sys/module/nouveau"))
    return failed("nouveau is loaded in place of NVIDIA's module.",
                  "Blacklist nouveau, install NVIDIA's driver and reboot.");
  if (has_nvidia_gpu()) {
    return failed(
        "There is an NVIDIA GPU, but no module is loaded.",
        "Run `sudo modprobe nvidia`. If that fails, install the driver for this kernel; with Secure Boot, "
        "enrol its key.");
  }
  return failed("None is loaded, and the PCI bus shows no NVIDIA GPU.",
                "Record on a machine with an NVIDIA GPU.");
}

Finding check_device_files(const Module& module, const Trials& trials) {
  if (trials.cuda_works()) return ok("CUDA opens them.");
  if (!module && !is_wsl()) return unchecked("Needs the kernel module.");
  std::vector<std::string> gpus = system_folder("/dev");
  std::erase_if(gpus, [](const std::string& name) {
    return !name.starts_with("nvidia") || !leading_number(name.substr(6));
  });
  const auto usable = [](const std::string& name) {
    return access(system_path("/dev/" + name).c_str(), R_OK | W_OK) == 0;
  };
  // A scheduler may grant only some of the GPUs.
  const auto granted = std::ranges::find_if(gpus, usable);
  const std::string gpu = granted != gpus.end() ? *granted : gpus.empty() ? "nvidia0" : gpus[0];
  std::vector<std::string> missing;
  std::vector<std::string> forbidden;
  for (const std::string& name : is_wsl() ? std::vector<std::string>{"dxg"}
                                          : std::vector<std::string>{"nvidiactl", gpu, "nvidia-uvm"}) {
    if (!usable(name)) (system_has("/dev/" + name) ? forbidden : missing).push_back("/dev/" + name);
  }
  if (!missing.empty()) {
    return failed("Missing: " + joined(missing, ", ") + ".",
                  is_wsl()                   ? "Use WSL 2, and install the NVIDIA driver in Windows."
                  : container_kind().empty() ? "Run `sudo nvidia-modprobe -u -c 0` to make them."
                                             : kPassIn);
  }
  if (!forbidden.empty())
    return failed("This user may not use " + joined(forbidden, ", ") + ".",
                  "Join the group that owns them, often `video`.");
  return ok("They are there, and this user may use them.");
}

Finding check_library(const Trials& trials) {
  const Step& step = *trials.driver_library;
  if (!step.ended) return failed("Loading libcuda.so.1 " + step.text + ".", "Reinstall the NVIDIA driver.");
  if (step.succeeded())
    return ok(step.text +
              (trials.cuda_level ? ", for CUDA up to " + cuda_version_text(*trials.cuda_level) : ""));
  const bool absent = step.text.starts_with("libcuda.so.1: cannot open");
  return failed(absent ? "libcuda.so.1 was not found." : "It does not load: " + step.text + ".",
                is_wsl() ? "Add /usr/lib/wsl/lib to LD_LIBRARY_PATH. Install no Linux driver."
                : container_kind().empty()
                    ? "Install the NVIDIA driver, or add its folder to LD_LIBRARY_PATH."
                    : kPassIn);
}

// The library's file is named after its release.
Finding check_match(const Module& module, const Trials& trials) {
  if (!module || !trials.driver_library->succeeded())
    return unchecked("Needs the kernel module and the CUDA library.");
  constexpr std::string_view kStem = "libcuda.so.";
  const std::string file = std::filesystem::path(trials.driver_library->text).filename();
  const std::string version = file.starts_with(kStem) ? file.substr(kStem.size()) : "";
  if (leading_number(version) < 100) return unchecked("The library's name does not give its version.");
  if (version == module->version) return ok("The module and the library are both " + version + ".");
  const std::string seen = "The module is " + module->version + ", but the library is " + version + ".";
  if (trials.cuda_works())
    return note(seen + " CUDA starts all the same, as with a forward compatibility package.");
  return failed(seen, kUpdated);
}

std::string fix_for_cuda_error(int code) {
  static const std::map<int, const char*> kFixes{
      {34, "The library is the toolkit's stub. Take its `stubs` folder out of LD_LIBRARY_PATH."},
      {46, "The GPU is taken or closed to compute. Wait for it, or change its compute mode."},
      {100, "No GPU is visible. Check the device files, and that this job was given a GPU."},
      {802, "Start nvidia-fabricmanager, at the same version as the driver."},
      {803, kUpdated},
      {804, "This GPU has no forward compatibility. Take the `compat` folder off the library path."}};
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (code == 100 && visible != nullptr)
    return "CUDA_VISIBLE_DEVICES is \"" + std::string(visible) + "\". Unset it, or name a GPU that exists.";
  return kFixes.contains(code) ? kFixes.at(code)
                               : "Read the driver's messages with `dmesg`; a reboot often helps.";
}

Finding check_cuda(const Trials& trials) {
  if (!trials.cuda)
    return unchecked(trials.driver_library->succeeded() ? "The trial ended before it."
                                                        : "Needs the CUDA library.");
  if (!trials.cuda->ended) return failed("Starting CUDA " + trials.cuda->text + ".", kHung);
  if (trials.cuda_works()) return ok("It starts.");
  return failed("It does not start: " + trials.cuda->text + ".", fix_for_cuda_error(trials.cuda->code));
}

Finding check_gpus(const Trials& trials) {
  if (!trials.lost_gpus.empty()) {
    std::vector<std::string> numbers;
    std::ranges::transform(trials.lost_gpus, std::back_inserter(numbers),
                           [](int64_t gpu) { return std::to_string(gpu); });
    return warning("The driver has lost GPU " + joined(numbers, ", ") + ".",
                   "Restart the machine, then check the GPU's power, cooling and slot.");
  }
  const std::string count = trials.setting("gpu.count");
  if (count.empty()) return unchecked("Neither NVML nor the kernel module lists any.");
  const std::string name = trials.setting("gpu.name");
  const std::string seen = name.empty()                           ? count
                           : name.find(": ") == std::string::npos ? count + " x " + name
                                                                  : name;
  const std::string mode = trials.setting("gpu.compute_mode");
  if (mode.find("prohibited") == std::string::npos) return ok(seen);
  return {mode == "prohibited" ? Status::kFailed : Status::kWarning, seen + ". Compute mode: " + mode + ".",
          "Run `sudo nvidia-smi -c DEFAULT`."};
}

Finding check_mig(const Trials& trials) {
  if (!trials.nvml->succeeded()) return unchecked("Needs NVML.");
  const std::string mode = trials.setting("gpu.mig");
  if (mode.find("on") == std::string::npos) return ok(mode.empty() ? "No GPU reports it." : "Off.");
  const std::string instances = trials.setting("gpu.mig_instances");
  if (instances.empty()) {
    return warning("On, but no instance can be seen. CUDA cannot use such a GPU.",
                   "Make one with `sudo nvidia-smi mig -cgi PROFILE -C`, or turn MIG off.");
  }
  return note("On, with " + instances +
              ". Clocks and power are those of the whole GPU, and NVML gives no utilisation.");
}

Finding check_nvml(const Trials& trials) {
  const Step& step = *trials.nvml;
  const std::string effect = ", so there will be no GPU telemetry.";
  if (step.succeeded()) return ok("It answers, so there will be GPU telemetry.");
  if (!step.ended) return warning("It " + step.text + effect, kHung);
  if (step.code != nvml::kLibraryNotFound) {
    return warning("It does not start (" + step.text + ")" + effect,
                   step.text.find("mismatch") != std::string::npos ? kUpdated : "Fix the driver first.");
  }
  if (!trials.driver_library->succeeded())
    return unchecked("It was not found either; it comes with the driver.");
  return warning(std::string(nvml::kSoname) + " was not found" + effect,
                 container_kind().empty() ? "Install it; it comes with the driver."
                                          : "Add `utility` to the container's NVIDIA_DRIVER_CAPABILITIES.");
}

}  // namespace

Section check_driver(const Trials& trials) {
  const Module module = kernel_module();
  return {"Driver",
          {{check_module(module, trials), "kernel-module", "Kernel module"},
           {check_device_files(module, trials), "device-files", "Device files"},
           {check_library(trials), "driver-library", "CUDA library"},
           {check_match(module, trials), "driver-match", "Versions"},
           {check_cuda(trials), "cuda", "CUDA"},
           {check_nvml(trials), "nvml", "NVML"},
           {check_gpus(trials), "gpus", "GPUs"},
           {check_mig(trials), "mig", "MIG"}}};
}

}  // namespace hindsight::doctor
