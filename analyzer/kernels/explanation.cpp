#include "analyzer/kernels/explanation.h"

#include <algorithm>
#include <numeric>

#include "formats/counter_sets.h"

namespace hindsight {
namespace {

using enum Quantity;

constexpr double kSectorBytes = 32;

double known(int64_t value) { return value > 0 ? value : kUnmeasured; }
double either(double best, double otherwise) { return measured(best) ? best : otherwise; }

// `overall` is the hardware's own figure for the busiest part. The parts only name it, or stand in for it.
Load load_of(double overall, std::initializer_list<std::pair<const char*, double>> parts) {
  Load load{.is_proxy = !measured(overall)};
  for (const auto& [part, share] : parts) {
    if (measured(share) && !(share <= load.share)) load = {share, part, load.is_proxy};
  }
  if (load.share >= overall || load.is_proxy) return load;
  return {overall, load.share >= 0.9 * overall ? load.part : "", false};
}

Bound bound_of(double compute, double memory) {
  constexpr double kClose = 0.1;
  if (compute >= kBusy && memory >= kBusy && std::abs(compute - memory) < kClose) return Bound::both;
  // With one side unmeasured, the other decides only if it is too near its peak to be outdone by much.
  const double least = measured(compute) && measured(memory) ? kBusy : 0.8;
  if (compute >= least && !(memory > compute)) return Bound::compute;
  if (memory >= least) return Bound::memory;
  return measured(compute) && measured(memory) ? Bound::latency : Bound::unknown;
}

// The type of matrix arithmetic that is nearest its peak. Its peak can be below the pipe's.
std::optional<Roofline> tensor_arithmetic(const Counters& counters, double seconds) {
  const Counter* busiest = nullptr;
  for (const Counter& counter : counters.all()) {
    if (counter.metric->tensor_path.empty() || counter.metric->unit != "%") continue;
    if (counter.value() > (busiest != nullptr ? busiest->value() : 0)) busiest = &counter;
  }
  for (const Counter& counter : counters.all()) {
    if (busiest == nullptr || counter.metric->unit == "%" ||
        counter.metric->tensor_path != busiest->metric->tensor_path)
      continue;
    const double rate = counter.value() / seconds;
    return Roofline{"tensor", counter.value(), rate, rate / (busiest->value() / 100)};
  }
  return std::nullopt;
}

void place_on_roofline(Explanation& it) {
  const Readings& readings = it.readings;
  const double seconds = either(readings[duration], it.mean_ns) / 1e9;
  const double hertz = either(readings[Quantity::clock], known(it.profile.device->clock_hz()));
  const auto arithmetic = [&](const char* name, Quantity operations, Quantity lanes, int64_t lanes_per_sm) {
    const double all_lanes = either(readings[lanes], known(lanes_per_sm) * it.sms);
    return Roofline{name, readings[operations], readings[operations] / seconds, 2 * all_lanes * hertz};
  };
  const Roofline fp32 = arithmetic("FP32", fp32_operations, fp32_lanes, it.gpu ? it.gpu->fp32_lanes : 0);
  const Roofline fp64 = arithmetic("FP64", fp64_operations, fp64_lanes, it.gpu ? it.gpu->fp64_lanes : 0);
  const Roofline tensor = tensor_arithmetic(it.profile.counters, seconds).value_or(Roofline());
  const auto share = [](const Roofline& kind) { return kind.rate / kind.peak_rate; };
  it.fp32_share = either(readings[fma_pipe] / 100, share(fp32));
  it.fp64_share = either(readings[fp64_pipe] / 100, share(fp64));
  it.tensor_share = std::fmax(readings[tensor_pipe] / 100, share(tensor));

  const auto weight = [&](const Roofline& kind) {
    return std::pair(either(share(kind), 0), kind.operations);
  };
  for (const Roofline& kind : {fp32, fp64, tensor}) {
    if (kind.operations > 0 && (!it.roofline || weight(kind) > weight(*it.roofline))) it.roofline = kind;
  }
  if (!it.roofline) return;
  Roofline& place = *it.roofline;
  // The few scalar operations of a tensor kernel would put it in the wrong place.
  if (place.arithmetic != "tensor" && it.tensor_share > share(place)) return it.roofline.reset();
  place.intensity = place.operations / readings[dram_bytes];
  place.ridge = place.peak_rate / it.peak_dram_rate;
  if (place.intensity >= place.ridge) place.roof = place.peak_rate;
  if (place.intensity < place.ridge) place.roof = place.intensity * it.peak_dram_rate;
}

std::vector<Stall> stalls_of(const Counters& counters, const Readings& readings) {
  for (const StallForm form : {StallForm::cycles_per_instruction, StallForm::percent, StallForm::samples}) {
    std::vector<Stall> stalls;
    double sum = 0;
    for (const Counter& counter : counters.all()) {
      const Metric& metric = *counter.metric;
      if (metric.stall == nullptr || metric.stall_form != form || !(counter.value() >= 0) ||
          std::ranges::count(stalls, metric.stall, &Stall::reason) > 0)
        continue;
      stalls.push_back({metric.stall, counter.value()});
      sum += counter.value();
    }
    // A few chosen reasons do not add up to the whole.
    double whole = stalls.size() > stall_reasons().size() / 2 ? sum : kUnmeasured;
    if (form == StallForm::cycles_per_instruction) whole = either(readings[cycles_per_instruction], whole);
    if (form == StallForm::percent) whole = 100;
    if (stalls.empty() || !(whole > 0)) continue;
    for (Stall& stall : stalls) stall.share /= whole;
    std::ranges::sort(stalls, std::greater(), [](const Stall& it) { return std::pair(it.share, it.reason); });
    return stalls;
  }
  return {};
}

// Exact, where nearly all accesses to any memory are alike.
double common_width(const Readings& readings) {
  const std::array<double, 5> shares = width_shares(readings);
  const auto* most = std::ranges::max_element(shares);
  return *most >= 0.999 ? 1 << (most - shares.begin()) : kUnmeasured;
}

Access access_of(const Readings& readings, double instructions, double sectors, double bytes,
                 double sector_use) {
  constexpr double kWidest = 16;  // Bytes for a thread, and so sectors for a warp.
  Access access{instructions, sectors};
  if (!(instructions > 0 && sectors > 0)) return access;
  const double used_share =
      either(sector_use / kSectorBytes, readings[ideal_sectors] / readings[requested_sectors]);
  // One sector for a whole warp is the best there is, however little of it is used.
  access.needed_sectors = std::min(
      sectors, measured(used_share) ? std::max(sectors * used_share, instructions) : kWidest * instructions);
  const double threads = either(readings[predicated_on_threads], kWarpSize);
  access.width_is_upper_bound = !measured(bytes) && !measured(used_share);
  bytes = either(bytes, sectors * kSectorBytes * either(used_share, 1));
  access.bytes_per_thread = either(common_width(readings), std::min(kWidest, bytes / instructions / threads));
  return access;
}

}  // namespace

Explanation::Explanation(const KernelProfile& kernel, double overlap)
    : profile(kernel),
      concurrent_kernels(overlap),
      hints(hints_of(kernel.name)),
      readings(kernel.counters),
      gpu(limits_of(*kernel.device)) {
  if (gpu) occupancy = occupancy_of(profile.launch, *gpu);
  if (occupancy) waves = waves_of(profile.launch, *gpu, *occupancy);
  mean_ns = profile.timed_launches > 0 ? 1.0 * profile.total_ns / profile.timed_launches : readings[duration];
  blocks = known(grid_blocks(profile.launch));
  if (gpu) sms = known(gpu->sms);
  if (profile.counters.empty()) return;

  peak_dram_rate = either(readings[dram_bytes_per_cycle] * readings[dram_clock],
                          known(profile.device->memory_bytes_per_s()));
  dram_share = either(readings[dram_throughput] / 100, readings[dram_rate] / peak_dram_rate);
  peak_dram_rate = either(peak_dram_rate, readings[dram_rate] / dram_share);
  place_on_roofline(*this);
  const auto share = [&](Quantity quantity) { return readings[quantity] / 100; };
  compute = load_of(share(sm_throughput),
                    {{"instruction issue", either(share(issue_slots), share(issue_slots_when_active))},
                     {"tensor cores", tensor_share},
                     {"FP32 units", fp32_share},
                     {"FP64 units", fp64_share},
                     {"integer units", share(alu_pipe)},
                     {"special function units", share(special_pipe)},
                     {"load and store units", share(memory_pipe)}});
  memory = load_of(share(memory_throughput),
                   {{"DRAM", dram_share},
                    {"L2 cache", share(l2_throughput)},
                    {"L1 cache and shared memory",
                     std::fmin(share(l1_throughput) * either(share(sm_active), 1),
                               measured(share(l1_throughput)) ? share(memory_throughput) : kUnmeasured)}});
  bound = bound_of(compute.share, memory.share);
  stalls = stalls_of(profile.counters, readings);
  stores = access_of(readings, either(readings[store_requests], readings[global_stores]),
                     readings[store_sectors], readings[stored_bytes], readings[store_sector_use]);
  // Asynchronous copies are among the sectors, but not among the bytes or the instructions.
  if (readings[async_copies] > 0.05 * readings[load_requests]) {
    loads = {readings[load_requests], readings[load_sectors], readings[load_sectors]};
  } else {
    loads = access_of(readings, either(readings[load_requests], readings[global_loads]),
                      readings[load_sectors], readings[loaded_bytes], readings[load_sector_use]);
  }
}

int64_t Explanation::launches() const {
  int64_t most = profile.launches;
  for (const Counter& counter : profile.counters.all()) most = std::max<int64_t>(most, counter.launches);
  return most;
}

double Explanation::stall_share(std::string_view key) const {
  const auto found = std::ranges::find(stalls, key, [](const Stall& it) { return it.reason->key; });
  return found == stalls.end() ? kUnmeasured : found->share;
}

std::array<double, 5> width_shares(const Readings& readings) {
  std::array shares{readings[accesses_8_bit], readings[accesses_16_bit], readings[accesses_32_bit],
                    readings[accesses_64_bit], readings[accesses_128_bit]};
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

std::string_view bound_name(Bound bound) {
  static constexpr std::array kNames{"", "compute", "memory", "compute and memory", "latency"};
  return kNames[static_cast<size_t>(bound)];
}

std::string_view set_with(Quantity quantity) {
  for (const CounterSet& set : kCounterSets) {
    for (const std::string_view name : set.adds) {
      const Metric& metric = metric_named(name);
      if (metric.quantity == quantity || metric.quantity_per_cycle == quantity) return set.name;
    }
  }
  return {};
}

}  // namespace hindsight
