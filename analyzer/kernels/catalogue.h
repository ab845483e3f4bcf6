#pragma once

// What the hardware counters measure, and what each tool calls them.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace hindsight {

// In the order in which they are listed.
enum class Quantity : uint8_t {
  duration,
  cycles,
  clock,
  sm_throughput,
  memory_throughput,
  registers,
  shared_bytes,
  block_size,
  grid_size,
  waves,
  theoretical_occupancy,
  achieved_occupancy,
  active_cycles,
  least_active_cycles,
  most_active_cycles,
  sm_active,
  instructions,
  issued_instructions,
  thread_instructions,
  predicated_on_instructions,
  instructions_per_cycle,
  issue_slots,
  issue_slots_when_active,
  eligible_warps,
  cycles_per_instruction,
  active_threads,
  predicated_on_threads,
  branches,
  uniform_branches,
  alu_pipe,
  fma_pipe,
  fp64_pipe,
  tensor_pipe,
  special_pipe,
  memory_pipe,
  tensor_instructions,
  fp16_operations,
  fp32_operations,
  fp64_operations,
  fp16_add,
  fp16_multiply,
  fp16_fma,
  fp32_add,
  fp32_multiply,
  fp32_fma,
  fp64_add,
  fp64_multiply,
  fp64_fma,
  fp32_lanes,
  fp64_lanes,
  dram_throughput,
  dram_bytes,
  dram_read_bytes,
  dram_write_bytes,
  dram_rate,
  dram_bytes_per_cycle,
  dram_clock,
  l2_throughput,
  l2_sectors,
  l2_hit_rate,
  l1_throughput,
  l1_sectors,
  l1_hit_rate,
  global_loads,
  global_stores,
  async_copies,
  load_requests,
  store_requests,
  load_sectors,
  store_sectors,
  loaded_bytes,
  stored_bytes,
  load_sector_use,
  store_sector_use,
  requested_sectors,
  ideal_sectors,
  accesses_8_bit,
  accesses_16_bit,
  accesses_32_bit,
  accesses_64_bit,
  accesses_128_bit,
  local_loads,
  local_stores,
  local_load_sectors,
  local_store_sectors,
  shared_loads,
  shared_stores,
  shared_wavefronts,
  shared_load_wavefronts,
  shared_store_wavefronts,
  bank_conflicts,
  load_bank_conflicts,
  store_bank_conflicts,
  none,
};

inline constexpr size_t kQuantityCount = static_cast<size_t>(Quantity::none);

// Quantities of one topic tend to move together.
enum class Topic : uint8_t {
  time,
  clock,
  utilisation,
  registers,
  shared_size,
  geometry,
  occupancy,
  balance,
  instructions,
  divergence,
  fp32,
  fp64,
  tensor,
  dram,
  l2,
  l1,
  global_access,
  local_access,
  shared_access,
  stalls,
  opcodes,
  other,
};

// What a launch's value is weighted by in a mean over launches. For a ratio it is the denominator.
enum class Weight : uint8_t {
  launch,
  time,
  instructions,
  l1_sectors,
  l2_sectors,
  load_sectors,
  store_sectors
};

enum class Tool : uint8_t { current, old_nsight_compute, nvprof, kineto };

struct Alias {
  std::string_view name;
  Tool tool = Tool::current;
  std::string_view caveat;  // Why it is not strictly comparable with the first name.
  double scale = 1;         // To the quantity's unit.
};

struct CatalogueEntry {
  Quantity quantity;
  std::string_view label;
  std::string_view unit;
  Topic topic;
  Weight weight;
  std::string_view meaning;
  std::vector<Alias> aliases;  // The best first.
};

std::span<const CatalogueEntry> catalogue();
const CatalogueEntry& entry_of(Quantity quantity);

// Such as "nvprof".
std::string_view tool_name(Tool tool);

// Why a warp did not issue an instruction.
struct StallReason {
  std::string_view key;  // As in the metric's name.
  std::string_view nvprof_name;
  std::string_view meaning;
  std::string_view advice;
};

std::span<const StallReason> stall_reasons();

}  // namespace hindsight
