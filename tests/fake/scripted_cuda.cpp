// Plays the script on its standard input as a CUDA program on the fake driver. A line is a verb
// and its fields. Times are nanoseconds after the program's start, and NVTX reads the same clock.

#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <iostream>
#include <set>
#include <thread>
#include <vector>

#include "collector/clock.h"
#include "collector/cupti_records.h"
#include "tests/fake/fake_driver.h"
#include "tests/fake/script_line.h"

namespace {

namespace cupti = hindsight::cupti;

const int64_t kBase = hindsight::now_ns(CLOCK_REALTIME);
thread_local int64_t scripted_time = 0;
int64_t last_time = 0;

// Like CUPTI's names, these stay valid to the very end.
const char* shared_name(const std::string& text) {
  static auto& names = *new std::set<std::string>;
  return names.insert(text).first->c_str();
}

uint64_t time_of(const ScriptLine& line, const char* key) {
  last_time = std::max(last_time, line[key]);
  return line.text(key).empty() ? 0 : kBase + line[key];
}

template <class Record>
void emit(const ScriptLine& line, const Record& record) {
  if (fake_tracer() == nullptr) return;
  const bool complete = line.text("start").empty() || !line.text("end").empty();
  const auto emit_copies = [&, copies = std::max<int64_t>(line["repeat"], 1)] {
    for (int64_t copy = 0; copy < copies; ++copy) fake_tracer()->emit(&record, sizeof record, complete);
  };
  std::vector<std::jthread> others(line["other_threads"]);
  for (std::jthread& thread : others) thread = std::jthread(emit_copies);
  emit_copies();
}

template <class Record>
Record timed(const ScriptLine& line, CUpti_ActivityKind kind) {
  Record record{};
  record.kind = kind;
  record.start = time_of(line, "start");
  record.end = time_of(line, "end");
  if constexpr (requires { record.correlationId; }) record.correlationId = line["correlation"];
  if constexpr (requires { record.deviceId; }) record.deviceId = line["device"];
  if constexpr (requires { record.contextId; }) record.contextId = line["context"];
  if constexpr (requires { record.streamId; }) record.streamId = line["stream"];
  if constexpr (requires { record.graphId; }) record.graphId = line["graph_id"];
  if constexpr (requires { record.graphNodeId; }) record.graphNodeId = line["graph_node"];
  if constexpr (requires { record.bytes; }) record.bytes = line["bytes"];
  if constexpr (requires { record.copyKind; }) {
    record.copyKind = line["direction"];
    record.srcKind = line["source"];
    record.dstKind = line["destination"];
    record.flags = line["asynchronous"];
  }
  return record;
}

cupti::Kernel kernel(const ScriptLine& line) {
  auto record = timed<cupti::Kernel>(line, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  record.name = shared_name(line.text("name"));
  record.gridX = line["grid_x"];
  record.gridY = line["grid_y"];
  record.gridZ = line["grid_z"];
  record.blockX = line["block_x"];
  record.blockY = line["block_y"];
  record.blockZ = line["block_z"];
  record.clusterX = line["cluster_x"];
  record.clusterY = line["cluster_y"];
  record.clusterZ = line["cluster_z"];
  record.clusterSchedulingPolicy = line["cluster_policy"];
  record.registersPerThread = line["registers"];
  record.dynamicSharedMemory = line["dynamic_shared_bytes"];
  record.staticSharedMemory = line["shared_bytes"] - line["dynamic_shared_bytes"];
  record.sharedMemoryExecuted = line["shared_config_bytes"];
  record.isSharedMemoryCarveoutRequested = !line.text("carveout_percent").empty();
  record.sharedMemoryCarveoutRequested = line["carveout_percent"];
  record.localMemoryPerThread = line["local_bytes"];
  record.localMemoryTotal_v2 = line["local_total_bytes"];
  record.cacheConfig.config.executed = line["cache_config"];
  record.launchType = line["launch_type"];
  record.shmemLimitConfig = static_cast<CUpti_FuncShmemLimitConfig>(line["shared_opt_in"]);
  return record;
}

cupti::Call call(const ScriptLine& line, CUpti_ActivityKind kind) {
  auto record = timed<cupti::Call>(line, kind);
  record.cbid = line["cbid"];
  record.threadId = gettid();
  record.returnValue = line["status"];
  return record;
}

cupti::Device device(const ScriptLine& line) {
  cupti::Device record{.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                       .globalMemoryBandwidth = 2'039'040'000,
                       .globalMemorySize = uint64_t{80} << 30,
                       .l2CacheSize = 40 << 20,
                       .numThreadsPerWarp = 32,
                       .coreClockRate = 1'410'000,
                       .numMemcpyEngines = 3,
                       .numMultiprocessors = 108,
                       .maxWarpsPerMultiprocessor = 64,
                       .maxBlocksPerMultiprocessor = 32,
                       .maxSharedMemoryPerMultiprocessor = 164 << 10,
                       .maxRegistersPerMultiprocessor = 65536,
                       .maxRegistersPerBlock = 65536,
                       .maxSharedMemoryPerBlock = 48 << 10,
                       .maxThreadsPerBlock = 1024,
                       .computeCapabilityMajor = 8};
  record.id = line["device"];
  record.name = shared_name(line.text("name"));
  record.isCudaVisible = line["hidden"] == 0;
  for (int index = 0; index < 16; ++index) record.uuid.bytes[index] = static_cast<char>(index * 0x11);
  return record;
}

// False if the verb is not a record.
bool play_record(const ScriptLine& line) {
  const std::string& verb = line.verb;
  if (verb == "kernel") {
    emit(line, kernel(line));
  } else if (verb == "copy") {
    emit(line, timed<cupti::Copy>(line, CUPTI_ACTIVITY_KIND_MEMCPY));
  } else if (verb == "peer_copy") {
    auto record = timed<cupti::PeerCopy>(line, CUPTI_ACTIVITY_KIND_MEMCPY2);
    record.srcDeviceId = line["source_device"];
    record.dstDeviceId = line["destination_device"];
    emit(line, record);
  } else if (verb == "memset") {
    auto record = timed<cupti::Memset>(line, CUPTI_ACTIVITY_KIND_MEMSET);
    record.value = line["object"];
    record.memoryKind = line["destination"];
    emit(line, record);
  } else if (verb == "graph") {
    emit(line, timed<cupti::Graph>(line, CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  } else if (verb == "runtime" || verb == "driver") {
    emit(line, call(line, verb == "runtime" ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER));
  } else if (verb == "sync") {
    auto record = timed<cupti::Sync>(line, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
    record.type = static_cast<CUpti_ActivitySynchronizationType>(line["type"]);
    record.cudaEventId = UINT32_MAX;
    emit(line, record);
  } else if (verb == "overhead") {
    cupti::Overhead record{timed<CUpti_ActivityOverhead>(line, CUPTI_ACTIVITY_KIND_OVERHEAD)};
    record.base.overheadKind = static_cast<CUpti_ActivityOverheadKind>(line["type"]);
    record.base.objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
    record.base.objectId.pt.threadId = gettid();
    emit(line, record);
  } else if (verb == "device") {
    emit(line, device(line));
    if (line["hidden"] == 0)
      emit(line, cupti::Context{CUPTI_ACTIVITY_KIND_CONTEXT, 1, static_cast<uint32_t>(line["device"]), 0, 7});
  } else {
    return false;
  }
  return true;
}

void play(const ScriptLine& line) {
  if (play_record(line)) return;
  const std::string& verb = line.verb;
  scripted_time = time_of(line, "at");
  if (verb == "push") nvtxRangePushA(line.text("name").c_str());
  if (verb == "pop") nvtxRangePop();
  if (verb == "profiler_start") fake_tracer()->call_driver(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
  if (verb == "profiler_stop") fake_tracer()->call_driver(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop);
  scripted_time = 0;
  if (verb == "drop") fake_tracer()->drop(line["records"]);
  if (verb == "fail") fake_tracer()->fail(line.text("message").c_str());
  if (verb == "reset") fake_tracer()->reset_device();
  if (verb == "kill") std::raise(SIGKILL);
  if (verb == "fork" && fork() == 0) std::exit(0);
  if (verb == "fork") wait(nullptr);
}

}  // namespace

// Takes the place of the C library's, for the injected library too.
extern "C" int clock_gettime(clockid_t clock_id, timespec* tp) {
  if (clock_id != CLOCK_REALTIME || scripted_time == 0)
    return static_cast<int>(syscall(SYS_clock_gettime, clock_id, tp));
  *tp = {scripted_time / std::nano::den, scripted_time % std::nano::den};
  return 0;
}

int main() {
  cuInit(0);
  for (std::string line; std::getline(std::cin, line);) play(ScriptLine(line));
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(kBase + last_time - hindsight::now_ns(CLOCK_REALTIME)));
}
