#include "collector/inject/cupti_kinds.h"

#include "collector/cupti_records.h"

namespace hindsight::inject {

using spool::CuptiProblem;
using spool::RecordType;

bool skips(ProcessLog& process, std::string_view part) {
  const char* listed = std::getenv(spool::kGpuSkipVariable);
  const std::string name(part);
  if (listed == nullptr || ("," + std::string(listed) + ",").find("," + name + ",") == std::string::npos)
    return false;
  process.write(RecordType::kCuptiProblem, CuptiProblem::kLeftOut,
                {name + ", as " + spool::kGpuSkipVariable + " asks"});
  return true;
}

CuptiKinds::CuptiKinds(const CuptiLibrary& cupti, ProcessLog& process, CuptiBuffers& buffers)
    : cupti_(cupti),
      process_(process),
      wanted_{{CUPTI_ACTIVITY_KIND_DEVICE, "devices"},
              {CUPTI_ACTIVITY_KIND_CONTEXT, "contexts"},
              {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},
              {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
              {CUPTI_ACTIVITY_KIND_MEMCPY2, "peer copies"},
              {CUPTI_ACTIVITY_KIND_MEMSET, "memsets"},
              {CUPTI_ACTIVITY_KIND_RUNTIME, "runtime calls"},
              {CUPTI_ACTIVITY_KIND_DRIVER, "driver calls"},
              {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "synchronisation"},
              {CUPTI_ACTIVITY_KIND_OVERHEAD, "overhead"}},
      wants_migrations_(!skips(process, "migrations")) {
  const char* graphs = std::getenv(spool::kGraphsVariable);
  if (graphs != nullptr && std::string_view(graphs) == "whole")
    wanted_.push_back({CUPTI_ACTIVITY_KIND_GRAPH_TRACE, "whole graphs"});
  if (!skips(process, "allocations")) wanted_.push_back({CUPTI_ACTIVITY_KIND_MEMORY2, "allocations", false});
  if (!skips(process, "jit")) wanted_.push_back({CUPTI_ACTIVITY_KIND_JIT, "JIT compilation", false});
  if (!skips(process, "events") && event_records_are_harmless())
    wanted_.push_back({CUPTI_ACTIVITY_KIND_CUDA_EVENT, "event records", false});
  for (const Wanted& wanted : wanted_) buffers.accept(wanted.kind);
  buffers.accept(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

// CUPTI 12.8 and 12.9 time each event on the GPU, which adds work to the stream. Earlier releases
// cannot, and later ones do so only if asked.
bool CuptiKinds::event_records_are_harmless() const {
  return cupti_.measure_record(CUPTI_ACTIVITY_KIND_CUDA_EVENT) == sizeof(cupti::EventRecord) ||
         cupti_.optional<void>("cuptiActivityEnableCudaEventDeviceTimestamps") != nullptr;
}

void CuptiKinds::enable() {
  for (const auto& [kind, name, essential] : wanted_) {
    const CUptiResult result = cupti_.cuptiActivityEnable(kind);
    if (result == CUPTI_SUCCESS) continue;
    process_.write(RecordType::kCuptiProblem, essential ? CuptiProblem::kKindRefused : CuptiProblem::kLeftOut,
                   {name + (": " + cupti_.describe(result))});
  }
}

void CuptiKinds::enable_migrations(bool last_chance) {
  if (!wants_migrations_) return;
  const auto counter = [](CUpti_ActivityUnifiedMemoryCounterKind kind) {
    return CUpti_ActivityUnifiedMemoryCounterConfig{
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1};
  };
  std::array counters{counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH),
                      counter(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD)};
  CUptiResult result = cupti_.cuptiActivityConfigureUnifiedMemoryCounter(counters.data(), counters.size());
  if (result == CUPTI_SUCCESS)
    result = cupti_.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
  wants_migrations_ = result != CUPTI_SUCCESS && !last_chance;
  if (result != CUPTI_SUCCESS && last_chance)
    process_.write(RecordType::kCuptiProblem, CuptiProblem::kNoMigrations, {cupti_.describe(result)});
}

}  // namespace hindsight::inject
