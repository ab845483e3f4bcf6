#include "analyzer/kernels/counters.h"

#include <algorithm>
#include <tuple>

namespace hindsight {
namespace {

uint32_t serial_of(const Counter& counter) { return counter.metric->serial; }

}  // namespace

void Counter::add(double reading, double launch_weight) {
  ++launches;
  if (launch_weight >= 0) {
    weighted_sum += reading * launch_weight;
    weight += launch_weight;
    ++weighted_launches;
  } else {
    unweighted_sum += reading;
  }
}

void Counter::add(const Counter& other) {
  weighted_sum += other.weighted_sum;
  weight += other.weight;
  unweighted_sum += other.unweighted_sum;
  weighted_launches += other.weighted_launches;
  launches += other.launches;
}

double Counter::value() const {
  // With no weight at all, such as a hit rate of no accesses, tools report zero.
  const double weighted_mean = weight > 0 ? weighted_sum / weight : 0;
  const double mean = metric->scale * (weighted_mean * weighted_launches + unweighted_sum) / launches;
  return measured(mean) ? mean : kUnmeasured;
}

Counters::Counters(std::vector<Counter> counters) : counters_(std::move(counters)) {
  if (!std::ranges::is_sorted(counters_, {}, serial_of)) std::ranges::sort(counters_, {}, serial_of);
}

void Counters::add(const Counters& other) {
  const size_t before = counters_.size();
  size_t at = 0;
  for (const Counter& counter : other.counters_) {
    while (at < before && serial_of(counters_[at]) < serial_of(counter)) ++at;
    if (at < before && counters_[at].metric == counter.metric) {
      counters_[at].add(counter);
    } else {
      counters_.push_back(counter);
    }
  }
  std::ranges::inplace_merge(counters_, counters_.begin() + before, {}, serial_of);
}

std::vector<const Counter*> Counters::in_reading_order() const {
  std::vector<const Counter*> order;
  order.reserve(counters_.size());
  for (const Counter& counter : counters_) order.push_back(&counter);
  std::ranges::sort(order, {}, [](const Counter* it) {
    const Metric& metric = *it->metric;
    return std::tuple(metric.quantity, metric.stall == nullptr, metric.preference,
                      std::string_view(metric.name));
  });
  return order;
}

Readings::Readings(const Counters& counters) {
  values_.fill(kUnmeasured);
  if (counters.empty()) return;
  std::array<size_t, kQuantityCount> preferences;
  preferences.fill(SIZE_MAX);
  for (const Counter& counter : counters.all()) {
    const auto at = static_cast<size_t>(counter.metric->quantity);
    if (at == kQuantityCount || counter.metric->preference >= preferences[at]) continue;
    preferences[at] = counter.metric->preference;
    values_[at] = counter.value();
  }
  for (const Counter& counter : counters.all()) {
    const auto at = static_cast<size_t>(counter.metric->quantity_per_cycle);
    if (at != kQuantityCount && !measured(values_[at]))
      values_[at] = counter.value() * (*this)[Quantity::cycles];
  }
  derive();
}

void Readings::derive() {
  using enum Quantity;
  const Readings& it = *this;
  const auto fill = [&](Quantity quantity, double value) {
    if (!measured(it[quantity]) && measured(value)) values_[static_cast<size_t>(quantity)] = value;
  };
  fill(duration, 1e9 * it[cycles] / it[clock]);
  fill(clock, 1e9 * it[cycles] / it[duration]);
  fill(sm_active, 100 * it[active_cycles] / it[cycles]);
  fill(issue_slots, it[issue_slots_when_active] * it[sm_active] / 100);
  fill(active_threads, it[thread_instructions] / it[instructions]);
  fill(fp16_operations, it[fp16_add] + it[fp16_multiply] + 2 * it[fp16_fma]);
  fill(fp32_operations, it[fp32_add] + it[fp32_multiply] + 2 * it[fp32_fma]);
  fill(fp64_operations, it[fp64_add] + it[fp64_multiply] + 2 * it[fp64_fma]);
  fill(dram_bytes, it[dram_read_bytes] + it[dram_write_bytes]);
  fill(dram_bytes, it[dram_rate] * it[duration] / 1e9);
  fill(dram_rate, 1e9 * it[dram_bytes] / it[duration]);
  fill(load_sector_use, it[loaded_bytes] / it[load_sectors]);
  fill(store_sector_use, it[stored_bytes] / it[store_sectors]);
  fill(shared_wavefronts, it[shared_load_wavefronts] + it[shared_store_wavefronts]);
  fill(bank_conflicts, it[load_bank_conflicts] + it[store_bank_conflicts]);
}

}  // namespace hindsight
