#include "converters/importers/state/gpu_state.h"

#include <re2/set.h>

#include <array>

#include "formats/facts.h"

namespace hindsight::state {
namespace {

using machine::leading_number;

// How a value becomes a setting, spelt as a recording spells it.
enum class Spelling { no_setting, as_is, number, mebibytes, on_off, lower_case, virtualisation };

struct Meaning {
  const char* field;
  const char* paths;  // Text's, XML's and a bundle's, after `normalised`.
  Spelling setting = Spelling::no_setting;
  bool is_row = setting == Spelling::no_setting;
};

#define HINDSIGHT_REASON(name) \
  "clocks_(event|throttle)_reasons/(hw_slowdown/)?(clocks_(event|throttle)_reason_)?" name

const std::vector<Meaning> kMeanings{
    {"name", "(product_)?name", Spelling::as_is, true},
    {"vbios", "vbios_version", Spelling::as_is},
    {"gsp_firmware", "gsp_firmware_version", Spelling::as_is},
    {"inforom", "inforom_version/(image|img)_version", Spelling::as_is},
    {"power_limit_w", "(gpu_)?power_readings/(.*/)?(current|enforced)_power_limit", Spelling::number},
    {"default_power_limit_w", "(gpu_)?power_readings/(.*/)?default_power_limit", Spelling::number},
    {"max_sm_clock_mhz", "max_clocks/sm(_clock)?", Spelling::number},
    {"max_memory_clock_mhz", "max_clocks/(memory|mem_clock)", Spelling::number},
    {"application_sm_clock_mhz", "applications_clocks/graphics(_clock)?", Spelling::number},
    {"application_memory_clock_mhz", "applications_clocks/(memory|mem_clock)", Spelling::number},
    {"slowdown_temperature_c", "temperature/(gpu_slowdown_temp|gpu_temp_slow_threshold)", Spelling::number},
    {"memory_bytes", "fb_memory_usage/total", Spelling::mebibytes},
    {"ecc", "ecc_mode/current(_ecc)?", Spelling::on_off},
    {"mig", "mig_mode/current(_mig)?", Spelling::on_off},
    {"persistence", "persistence_mode", Spelling::on_off},
    {"display", "display_active", Spelling::on_off},
    {"compute_mode", "compute_mode", Spelling::lower_case},
    {"virtualisation", "gpu_virtualization_mode/virtualization_mode", Spelling::virtualisation},
    {"pcie_max_generation", "pci/.*/(pcie_generation/max|max_link_gen)", Spelling::number},
    {"pcie_max_width", "pci/.*/(link_width/max|max_link_width)", Spelling::number, true},
    {"pcie_width", "pci/.*/(link_width/current|current_link_width)", Spelling::number, true},
    {"pcie_max_width", "max_link_width"},
    {"pcie_width", "current_link_width"},
    {"pcie_port_width", "port_max_link_width"},
    {"pcie_uncorrected", "aer_dev_(non)?fatal"},
    {"bound_driver", "driver"},
    {"lost", "lost"},
    {"temperature_c", "temperature/gpu(_current)?_temp|gpu_temperature_c"},
    {"memory_temperature_c", "temperature/memory(_current)?_temp|gpu_memory_temperature_c"},
    {"ecc_uncorrected",
     "ecc_errors/volatile/([sd]ram_uncorrectable.*|double_bit/total)|gpu_ecc_uncorrected_count"},
    {"ecc_uncorrected_ever", "ecc_errors/aggregate/([sd]ram_uncorrectable.*|double_bit/total)"},
    {"beyond_repair", "ecc_errors/(aggregate/sram_threshold_exceeded|unrepairable_memory)"},
    {"repair_pending", "ecc_errors/(channel|tpc)_repair_pending"},
    {"rows_remapped", "remapped_rows/(uncorrectable_error|remapped_row_unc)"},
    {"remap_pending", "remapped_rows/(remapped_row_)?pending"},
    {"remap_failed", "remapped_rows/(remapping_failure_occurred|remapped_row_failure)"},
    {"pages_retired", "retired_pages/((single|double)_bit_ecc|.*/retired_count)"},
    {"retirement_pending", "retired_pages/pending.*"},
    {"reset_required", "gpu_reset_status/(reset_required|drain_and_reset_recommended)"},
    {"recovery_action", "gpu_recovery_action"},
    {"power_cap", HINDSIGHT_REASON("sw_power_cap")},
    {"hardware_slowdown", HINDSIGHT_REASON("hw_slowdown")},
    {"thermal_slowdown", HINDSIGHT_REASON("[hs]w_thermal_slowdown")},
    {"power_brake", HINDSIGHT_REASON("hw_power_brake_slowdown")},
    {"slowdown_mask", "gpu_throttle_reasons_mask"},
    {"fabric_state", "fabric/state"},
    {"fabric_status", "fabric/status"},
    {"fabric_health", "fabric/health/(summary|bandwidth)"},
    {"fabric_route_unhealthy", "fabric/health/route_unhealthy"},
};

#undef HINDSIGHT_REASON

const Meaning* meaning_of(const std::string& path) {
  static const RE2::Set kPaths = [] {
    RE2::Set set(RE2::Latin1, RE2::ANCHOR_BOTH);
    for (const Meaning& meaning : kMeanings) set.Add(meaning.paths, nullptr);
    set.Compile();
    return set;
  }();
  std::vector<int> found;
  return kPaths.Match(path, &found) ? &kMeanings[found.front()] : nullptr;
}

std::string lower_case(std::string_view text, std::string_view others, char in_their_place) {
  std::string lower;
  for (const unsigned char c : text)
    lower += others.find(c) != std::string_view::npos ? in_their_place : static_cast<char>(std::tolower(c));
  return lower;
}

std::string normalised(std::string_view path) { return lower_case(path, " .-", '_'); }

bool is_unreadable(std::string_view value) {
  return contains(value, "ERR!") || contains(value, "Unknown Error") || contains(value, "GPU is lost") ||
         contains(value, "GPU requires reset");
}

bool is_unknown(std::string_view value) {
  return value.empty() || value == "N/A" || value == "Unknown" || value.starts_with('[') ||
         contains(value, "deprecated") || contains(value, "Not Supported") ||
         contains(value, "Insufficient Permissions") || value.ends_with("...");
}

std::string spelt(std::string_view value, Spelling spelling) {
  constexpr int64_t kMostMebibytes = int64_t{1} << 40;
  const std::optional<int64_t> number = leading_number(value);
  switch (spelling) {
    case Spelling::number:
      return number ? std::to_string(*number) : "";
    case Spelling::mebibytes:
      return number >= 0 && number < kMostMebibytes ? std::to_string(*number << 20) : "";
    case Spelling::on_off:
      return value == "Enabled" || value == "On" ? "on" : value == "Disabled" || value == "Off" ? "off" : "";
    case Spelling::lower_case:
      return value.starts_with("E. ") ? "exclusive " + lower_case(value.substr(3), "", ' ')
                                      : lower_case(value, "_", ' ');
    case Spelling::virtualisation:
      return value == "VGPU" ? "vGPU" : value == "Host VGPU" ? "vGPU host" : lower_case(value, "", ' ');
    default:
      return std::string(value);
  }
}

}  // namespace

void GpuState::begin_gpu(std::string_view address, int64_t ordinal) {
  gpu_ = address;
  ordinal_ = ordinal != kMissing ? ordinal : listed_;
  ++listed_;
  settings_["pci_bus"][ordinal_] = machine::pci_address(address);
}

void GpuState::add_machine_field(const std::string& path, std::string_view value) {
  const std::vector<std::string> parts = machine::split(value.substr(0, value.find(' ')), ".");
  const std::optional<int64_t> number = leading_number(value);
  if (!number || number < 0 || number > INT32_MAX) return;
  if (path == "attached_gpus") attached_ = *number;
  if (path == "driver_version" || path == "kmd_version")
    add_setting(rows_.facts(), "driver_version", machine::joined(parts, "."));
  if ((path == "cuda_version" || path == "cuda_umd_version") && parts.size() == 2) {
    add_setting(rows_.facts(), "cuda_driver_version",
                std::to_string(*number * 1000 + leading_number(parts[1]).value_or(0) % 100 * 10));
  }
}

void GpuState::add(std::string_view path, std::string_view value, Line line) {
  if (listed_ == 0) return add_machine_field(normalised(path), value);
  if (is_unreadable(value)) return rows_.add("unreadable", gpu_, value, line);
  const Meaning* meaning = is_unknown(value) ? nullptr : meaning_of(normalised(path));
  if (meaning == nullptr) return;
  if (meaning->is_row) rows_.add(meaning->field, gpu_, value, line);
  if (meaning->setting != Spelling::no_setting)
    settings_[meaning->field][ordinal_] = spelt(value, meaning->setting);
}

void GpuState::finish() {
  const int64_t count = std::max(listed_, attached_);
  // A table of only some GPUs does not say how many there are.
  if (attached_ != kMissing || (listed_ > 0 && ordinal_ + 1 == listed_))
    add_setting(rows_.facts(), "gpu.count", std::to_string(count));
  for (const auto& [name, values] : settings_)
    add_setting(rows_.facts(), "gpu." + name, machine::summarise(values, listed_));
  settings_.clear();
  listed_ = 0;
  attached_ = kMissing;
}

}  // namespace hindsight::state
