#include "collector/machine/driver_files.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "collector/machine/system_files.h"

namespace hindsight::machine {

// The open and the proprietary module word the line differently.
std::optional<KernelModule> kernel_module() {
  const std::string line = field_in(system_text("/proc/driver/nvidia/version"), "NVRM version");
  for (const std::string& word : split(line, " \t")) {
    if (word.find_first_not_of("0123456789.") != std::string::npos || word.find('.') == std::string::npos)
      continue;
    return KernelModule{word, line.find("Open Kernel Module") != std::string::npos ? "open" : "proprietary"};
  }
  // Some containers hide /proc/driver.
  if (std::string version = system_text("/sys/module/nvidia/version"); !version.empty())
    return KernelModule{std::move(version), ""};
  return std::nullopt;
}

std::map<std::string, std::string> module_parameters() {
  std::map<std::string, std::string> parameters;
  for (const std::string& line : split(system_text("/proc/driver/nvidia/params"), "\n")) {
    const std::string name = line.substr(0, line.find(':'));
    if (!name.empty()) parameters[name] = field_in(line, name);
  }
  return parameters;
}

std::vector<ListedGpu> gpus_listed_by_module() {
  const std::string folder = "/proc/driver/nvidia/gpus/";
  std::vector<ListedGpu> gpus;
  for (const std::string& name : system_folder(folder)) {
    const std::string text = system_text(folder + name + "/information");
    // A GPU that has not been started shows question marks.
    const auto known = [&](std::string_view key) {
      const std::string value = field_in(text, key);
      return value.find('?') != std::string::npos || value == "N/A" || value == "Unknown" ? "" : value;
    };
    gpus.push_back({pci_address(name), known("Model"), bare_uuid(known("GPU UUID")), known("Video BIOS"),
                    known("GPU Firmware")});
  }
  return gpus;
}

std::string pci_address(std::string_view text) {
  std::vector<std::string> parts = split(text, ":.");
  if (parts.size() == 3 && text.find('.') != std::string_view::npos) parts.insert(parts.begin(), "0");
  if (parts.size() < 2 || parts.size() > 4) return {};
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  std::array<unsigned, 4> numbers{};
  for (size_t at = 0; at < parts.size(); ++at) {
    const auto number = leading_number(parts[at], 16);
    if (!number) return {};
    numbers[at] = static_cast<unsigned>(*number);
  }
  std::array<char, 40> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x", numbers[0], numbers[1], numbers[2],
                numbers[3]);
  return address.data();
}

std::string bare_uuid(std::string_view text) {
  constexpr size_t kUuidLength = 36;
  if (text.starts_with("GPU-") || text.starts_with("MIG-")) text.remove_prefix(4);
  std::string uuid(text);
  std::ranges::transform(uuid, uuid.begin(), [](unsigned char c) { return std::tolower(c); });
  return uuid.size() == kUuidLength && uuid.find_first_not_of("0123456789abcdef-") == std::string::npos ? uuid
                                                                                                        : "";
}

}  // namespace hindsight::machine
