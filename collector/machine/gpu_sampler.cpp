#include "collector/machine/gpu_sampler.h"

#include <algorithm>

#include "collector/clock.h"

namespace hindsight::machine {
namespace {

using nvml::Count;
using nvml::Device;
using nvml::Library;
using nvml::Result;

constexpr int kRoundsBetweenRepeats = 60;

// One way to read a metric, in NVML's unit.
using Way = Result (*)(const Library&, Device, double&);

template <auto kFunction, class Value, unsigned... kArguments>
Result plain(const Library& nvml, Device gpu, double& value) {
  Value answer = 0;
  const Result result = (nvml.*kFunction)(gpu, kArguments..., &answer);
  value = static_cast<double>(answer);
  return result;
}

template <auto kFunction, class Struct, auto kMember, unsigned kVersion = 0>
Result member(const Library& nvml, Device gpu, double& value) {
  Struct answer{};
  if constexpr (kVersion != 0) answer.version = nvml::struct_version<Struct>(kVersion);
  const Result result = (nvml.*kFunction)(gpu, &answer);
  value = static_cast<double>(answer.*kMember);
  return result;
}

template <unsigned kField>
Result field(const Library& nvml, Device gpu, double& value) {
  nvml::FieldValue answer{.field = kField};
  if (const Result result = nvml.DeviceGetFieldValues(gpu, 1, &answer); result != nvml::kSuccess)
    return result;
  if (answer.result != nvml::kSuccess) return answer.result;
  value = answer.value.as_unsigned;
  return answer.type == nvml::kUnsignedValue ? nvml::kSuccess : nvml::kNotSupported;
}

// A GPU that has no such sensor can still answer, with 0.
Result memory_temperature(const Library& nvml, Device gpu, double& value) {
  const Result result = field<nvml::kMemoryTemperatureField>(nvml, gpu, value);
  return result == nvml::kSuccess && value == 0 ? nvml::kNotSupported : result;
}

Result performance_state(const Library& nvml, Device gpu, double& value) {
  const Result result = plain<&Library::DeviceGetPerformanceState, unsigned>(nvml, gpu, value);
  return result == nvml::kSuccess && value == nvml::kUnknownPerformanceState ? nvml::kUnknown : result;
}

enum class Style {
  kGauge,       // Written every round.
  kMemory,      // The same, and MIG instances have it too.
  kSinceStart,  // The same, less the first reading.
  kSteady,      // Written when it changes, and now and then.
  kTraffic,     // Written when asked for.
};

struct Metric {
  const char* name;
  Style style;
  double multiplier;
  double divisor;
  std::vector<Way> ways;  // Best first.
};

const std::vector<Metric>& metrics() {
  using enum Style;
  using L = Library;
  using namespace nvml;
  static const std::vector<Metric> kMetrics{
      {"gpu.sm_clock_hz", kGauge, 1e6, 1, {plain<&L::DeviceGetClockInfo, unsigned, kSmClock>}},
      {"gpu.memory_clock_hz", kSteady, 1e6, 1, {plain<&L::DeviceGetClockInfo, unsigned, kMemoryClock>}},
      {"gpu.throttle_reasons_mask",
       kGauge,
       1,
       1,
       {plain<&L::DeviceGetCurrentClocksEventReasons, Count>,
        plain<&L::DeviceGetCurrentClocksThrottleReasons, Count>}},
      {"gpu.performance_state", kSteady, 1, 1, {performance_state}},
      {"gpu.power_w", kGauge, 1, 1e3, {field<kInstantPowerField>, plain<&L::DeviceGetPowerUsage, unsigned>}},
      {"gpu.power_limit_w", kSteady, 1, 1e3, {plain<&L::DeviceGetEnforcedPowerLimit, unsigned>}},
      {"gpu.energy_j", kSinceStart, 1, 1e3, {plain<&L::DeviceGetTotalEnergyConsumption, Count>}},
      {"gpu.temperature_c",
       kGauge,
       1,
       1,
       {member<&L::DeviceGetTemperatureV, Temperature, &Temperature::celsius, 1>,
        plain<&L::DeviceGetTemperature, unsigned, kDieSensor>}},
      {"gpu.memory_temperature_c", kSteady, 1, 1, {memory_temperature}},
      {"gpu.utilisation_percent",
       kGauge,
       1,
       1,
       {member<&L::DeviceGetUtilizationRates, Utilisation, &Utilisation::gpu>}},
      {"gpu.memory_utilisation_percent",
       kGauge,
       1,
       1,
       {member<&L::DeviceGetUtilizationRates, Utilisation, &Utilisation::memory>}},
      {"gpu.memory_used_bytes",
       kMemory,
       1,
       1,
       {member<&L::DeviceGetMemoryInfo_v2, Memory2, &Memory2::used, 2>,
        member<&L::DeviceGetMemoryInfo, Memory, &Memory::used>}},
      {"gpu.pcie_generation", kSteady, 1, 1, {plain<&L::DeviceGetCurrPcieLinkGeneration, unsigned>}},
      {"gpu.pcie_width_lanes", kSteady, 1, 1, {plain<&L::DeviceGetCurrPcieLinkWidth, unsigned>}},
      {"gpu.pcie_replay_count", kSteady, 1, 1, {plain<&L::DeviceGetPcieReplayCounter, unsigned>}},
      {"gpu.ecc_corrected_count",
       kSteady,
       1,
       1,
       {plain<&L::DeviceGetTotalEccErrors, Count, kCorrected, kSinceDriverLoad>}},
      {"gpu.ecc_uncorrected_count",
       kSteady,
       1,
       1,
       {plain<&L::DeviceGetTotalEccErrors, Count, kUncorrected, kSinceDriverLoad>}},
      // NVML's byte counters would not block, but they wrap at a width that it does not document.
      {"gpu.pcie_tx_bytes_per_s",
       kTraffic,
       1024,
       1,
       {plain<&L::DeviceGetPcieThroughput, unsigned, kPcieTransmit>}},
      {"gpu.pcie_rx_bytes_per_s",
       kTraffic,
       1024,
       1,
       {plain<&L::DeviceGetPcieThroughput, unsigned, kPcieReceive>}},
  };
  return kMetrics;
}

bool will_never_work(Result result) {
  using namespace nvml;
  return result == kNotSupported || result == kFunctionNotFound || result == kNoPermission ||
         result == kInvalidArgument || result == kStructVersionMismatch || result == kDeprecated;
}

}  // namespace

const char* GpuSample::name() const { return metrics().at(metric).name; }

GpuSampler::GpuSampler(const Library& nvml, const Gpu& gpu)
    : nvml_(nvml), gpu_(gpu), states_(metrics().size()), lost_(gpu.status == nvml::kGpuIsLost) {}

std::optional<double> GpuSampler::read(size_t metric) {
  const std::vector<Way>& ways = metrics()[metric].ways;
  for (size_t& way = states_[metric].way; way < ways.size(); ++way) {
    double value = 0;
    const Result result = ways[way](nvml_, gpu_.handle, value);
    if (result == nvml::kSuccess) return value;
    lost_ = result == nvml::kGpuIsLost;
    if (!will_never_work(result)) break;
  }
  return std::nullopt;
}

std::vector<GpuSample> GpuSampler::sample(bool with_traffic) {
  std::vector<GpuSample> samples;
  // One time for a round's quick readings costs less to store.
  const int64_t round_ns = now_ns(CLOCK_REALTIME);
  for (size_t index = 0; index < states_.size() && !lost_ && gpu_.handle != nullptr; ++index) {
    const Metric& metric = metrics()[index];
    if ((metric.style == Style::kTraffic && !with_traffic) ||
        (gpu_.is_instance() && metric.style != Style::kMemory))
      continue;
    State& state = states_[index];
    std::optional<double> value = read(index);
    if (value && metric.style == Style::kSinceStart) {
      if (!state.first) state.first = value;
      *value -= *state.first;
    }
    if (metric.style == Style::kSteady && value == state.written &&
        ++state.rounds_unwritten < kRoundsBetweenRepeats)
      continue;
    state.written = value;
    state.rounds_unwritten = 0;
    if (!value) continue;
    constexpr int64_t kQuickNs = 10'000'000;
    const int64_t read_ns = now_ns(CLOCK_REALTIME);
    samples.push_back({read_ns - round_ns < kQuickNs ? round_ns : read_ns, gpu_.device.ordinal(), index,
                       *value * metric.multiplier / metric.divisor});
  }
  return samples;
}

}  // namespace hindsight::machine
