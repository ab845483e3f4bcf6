#include "collector/launcher/cupti_descriptions.h"

#include <array>

namespace hindsight::launcher {
namespace {

static_assert(int{CUPTI_ACTIVITY_MEMCPY_KIND_PTOP} == hind::PEER_TO_PEER);
static_assert(int{CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC} == hind::MANAGED_STATIC);

std::string uuid_text(const CUuuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : uuid.bytes) text.append({kDigits[byte / 16], kDigits[byte % 16]});
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
  return text;
}

}  // namespace

Launch launch_of(const cupti::Kernel& kernel) {
  return {.grid_x = kernel.gridX,
          .grid_y = kernel.gridY,
          .grid_z = kernel.gridZ,
          .block_x = kernel.blockX,
          .block_y = kernel.blockY,
          .block_z = kernel.blockZ,
          .cluster_x = nonzero(kernel.clusterX),
          .cluster_y = nonzero(kernel.clusterY),
          .cluster_z = nonzero(kernel.clusterZ),
          .registers = kernel.registersPerThread,
          .shared_bytes = int64_t{kernel.staticSharedMemory} + kernel.dynamicSharedMemory,
          .dynamic_shared_bytes = kernel.dynamicSharedMemory,
          .shared_config_bytes = kernel.sharedMemoryExecuted,
          .carveout_percent =
              kernel.isSharedMemoryCarveoutRequested != 0 ? kernel.sharedMemoryCarveoutRequested : kMissing,
          .local_bytes = kernel.localMemoryPerThread,
          .local_total_bytes = static_cast<int64_t>(
              kernel.localMemoryTotal_v2 != 0 ? kernel.localMemoryTotal_v2 : kernel.localMemoryTotal),
          .cache_config = kernel.cacheConfig.config.executed,
          .launch_type = kernel.launchType,
          .cluster_policy = kernel.clusterX != 0 ? kernel.clusterSchedulingPolicy : kMissing,
          .shared_opt_in = kernel.shmemLimitConfig == CUPTI_FUNC_SHMEM_LIMIT_OPTIN};
}

void describe_device(const cupti::Device& record, hind::Device& device) {
  constexpr int64_t kKilo = 1000;
  device.set_ordinal(record.id);
  device.set_uuid(uuid_text(record.uuid));
  if (record.isMigEnabled != 0) device.set_mig_uuid(uuid_text(record.migUuid));
  device.set_compute_major(record.computeCapabilityMajor);
  device.set_compute_minor(record.computeCapabilityMinor);
  device.set_sm_count(record.numMultiprocessors);
  device.set_memory_bytes(record.globalMemorySize);
  device.set_memory_bytes_per_s(record.globalMemoryBandwidth * kKilo);
  device.set_l2_bytes(record.l2CacheSize);
  device.set_clock_hz(record.coreClockRate * kKilo);
  device.set_copy_engines(record.numMemcpyEngines);
  device.set_warp_size(record.numThreadsPerWarp);
  device.set_max_threads_per_sm(int64_t{record.maxWarpsPerMultiprocessor} * record.numThreadsPerWarp);
  device.set_max_blocks_per_sm(record.maxBlocksPerMultiprocessor);
  device.set_max_threads_per_block(record.maxThreadsPerBlock);
  device.set_registers_per_sm(record.maxRegistersPerMultiprocessor);
  device.set_registers_per_block(record.maxRegistersPerBlock);
  device.set_shared_bytes_per_sm(record.maxSharedMemoryPerMultiprocessor);
  device.set_shared_bytes_per_block(record.maxSharedMemoryPerBlock);
}

// After the compiler, CUPTI numbers the kinds in the upper half of the word.
std::string_view overhead_name(uint32_t kind) {
  static constexpr std::array<std::string_view, 9> kNames{"Overhead",
                                                          "Buffer Flush",
                                                          "Instrumentation",
                                                          "Resource",
                                                          "Runtime Triggered Module Loading",
                                                          "Lazy Function Loading",
                                                          "Command Buffer Full",
                                                          "Activity Buffer Request",
                                                          "UVM Activity Init"};
  if (kind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER) return "Driver Compiler";
  return kNames[kind >> 16 < kNames.size() ? kind >> 16 : 0];
}

std::string_view jit_name(const cupti::Jit& jit) {
  static constexpr std::array<std::string_view, 4> kNames{"JIT", "JIT Cache Load", "JIT Cache Store",
                                                          "JIT Compile"};
  const uint32_t operation = jit.base.jitOperationType;
  return kNames[operation < kNames.size() ? operation : 0];
}

std::optional<Transfer> transfer_of_migration(const cupti::Migration& migration) {
  Transfer transfer{.source = hind::MANAGED, .destination = hind::MANAGED};
  switch (uint32_t{migration.counterKind}) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      transfer.direction = hind::UNIFIED_HOST_TO_DEVICE;
      break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      transfer.direction = hind::UNIFIED_DEVICE_TO_HOST;
      break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
      transfer.direction = hind::UNIFIED_DEVICE_TO_DEVICE;
      break;
    default:
      return std::nullopt;
  }
  if (transfer.direction != hind::UNIFIED_HOST_TO_DEVICE) transfer.source_device = migration.srcId;
  if (transfer.direction != hind::UNIFIED_DEVICE_TO_HOST) transfer.destination_device = migration.dstId;
  return transfer;
}

std::string_view migration_cause(uint32_t flags) {
  static constexpr std::array<std::string_view, 6> kCauses{"",         "user",     "coherence",
                                                           "prefetch", "eviction", "access counters"};
  return kCauses[flags < kCauses.size() ? flags : 0];
}

}  // namespace hindsight::launcher
