// The stateful calls of CUPTI, without a GPU. It links the real library, so the record parser, the
// name tables and the version are NVIDIA's. Like the real one, it keeps a buffer for each thread,
// delivers buffers out of order and under its lock, and holds back any with an incomplete record.
// Until delivery a kernel's times are on a GPU clock that is a second ahead.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include <thread>
#include <utility>
#include <vector>

#include "collector/cupti_records.h"
#include "tests/fake/fake_driver.h"

namespace {

using hindsight::cupti::Kernel;

constexpr int64_t kGpuClockAhead = 1'000'000'000;

struct Buffer {
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t used = 0;
  std::set<void*> incomplete;
  std::vector<Kernel*> kernels;
};

struct State {
  std::mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  std::atomic<CUpti_BuffersCallbackRequestFunc> request = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> complete = nullptr;
  std::map<uint32_t, size_t> kinds;  // With their sizes.
  std::map<std::thread::id, Buffer> filling;
  std::vector<Buffer> full;
  std::atomic<size_t> dropped = 0;
  bool system_thread_ids = false;
  bool migrations_configured = false;
  bool wants_state = false;
  bool stopped = false;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
};

State& state = *new State;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

void* real_cupti() {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(&cuptiGetVersion), &found);
  return dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

CUptiResult real_next_record(uint8_t* buffer, size_t bytes, CUpti_Activity** record) {
  static const auto next = reinterpret_cast<decltype(&cuptiActivityGetNextRecord)>(
      dlsym(real_cupti(), "cuptiActivityGetNextRecord"));
  return next(buffer, bytes, record);
}

// The step that the real parser takes. Version numbers do not tell: 11.8 and 12.1 share one.
size_t record_bytes(CUpti_ActivityKind kind) {
  std::vector<CUpti_ActivityKind> kinds(1024, kind);
  auto* buffer = reinterpret_cast<uint8_t*>(kinds.data());
  auto* record = reinterpret_cast<CUpti_Activity*>(buffer);
  real_next_record(buffer, kinds.size() * sizeof kind, &record);
  return reinterpret_cast<uint8_t*>(record) - buffer;
}

void move_clock(Kernel& kernel, int64_t by) {
  if (kernel.start != 0) kernel.start += by;
  if (kernel.end != 0) kernel.end += by;
}

// The collector reads lent buffers while they are written. ThreadSanitizer does not see the real
// CUPTI's writes, so these are atomic.
void write(void* place, const void* record, size_t bytes) {
  for (size_t word = 0; word < bytes / sizeof(uint32_t); ++word)
    __atomic_store_n(static_cast<uint32_t*>(place) + word, static_cast<const uint32_t*>(record)[word],
                     __ATOMIC_RELAXED);
}

void place_record(void* place, const void* record, size_t given_bytes) {
  const uint32_t kind = static_cast<const CUpti_Activity*>(record)->kind;
  const size_t bytes = std::min(state.kinds.at(kind), given_bytes);
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return write(place, record, bytes);
  Kernel kernel = *static_cast<const Kernel*>(record);
  move_clock(kernel, kGpuClockAhead);
  write(place, &kernel, bytes);
}

void deliver(const Buffer& buffer) {
  for (Kernel* kernel : buffer.kernels) move_clock(*kernel, -kGpuClockAhead);
  state.complete.load()(nullptr, 0, buffer.data, buffer.size, buffer.used);
}

// With FAKE_CUPTI_CROWD, small buffers come back from whichever thread fills the next one: late,
// newest first, and several at once.
void* emit(const void* record, size_t given_bytes, bool complete) {
  static const bool crowd = is_set("FAKE_CUPTI_CROWD");
  const uint32_t kind = static_cast<const CUpti_Activity*>(record)->kind;
  std::unique_lock lock(state.mutex);
  if (!state.kinds.contains(kind) || state.stopped) return nullptr;
  const size_t bytes = state.kinds[kind];
  Buffer& buffer = state.filling[std::this_thread::get_id()];
  if (buffer.used + bytes > buffer.size) {
    if (buffer.data != nullptr) state.full.push_back(std::exchange(buffer, {}));
    size_t most_records = 0;
    state.request.load()(&buffer.data, &buffer.size, &most_records);
    if (crowd) buffer.size = 8192;
  }
  uint8_t* place = buffer.data + std::exchange(buffer.used, buffer.used + bytes);
  place_record(place, record, given_bytes);
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
    buffer.kernels.push_back(reinterpret_cast<Kernel*>(place));
  if (!complete) buffer.incomplete.insert(place);
  if (crowd && state.full.size() > 8 && state.full.back().incomplete.empty()) {
    const Buffer late = std::move(state.full.back());
    state.full.pop_back();
    lock.unlock();
    deliver(late);
  }
  return place;
}

void complete(void* place, const void* record, size_t bytes) {
  const std::lock_guard lock(state.mutex);
  size_t held = 0;
  for (Buffer& buffer : state.full) held += buffer.incomplete.erase(place);
  for (auto& [thread, buffer] : state.filling) held += buffer.incomplete.erase(place);
  if (held > 0) place_record(place, record, bytes);
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (state.callbacks.contains({domain, id})) state.callback(nullptr, domain, id, data);
}

void fail(const char* message) {
  const struct {
    CUptiResult result;
    const char* message;
  } notification{CUPTI_ERROR_UNKNOWN, message};
  if (state.wants_state) state.callback(nullptr, static_cast<CUpti_CallbackDomain>(6), 1, &notification);
}

void call(CUpti_CallbackDomain domain, CUpti_CallbackId function) {
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData data{.callbackSite = site};
    call_back(domain, function, &data);
  }
}

void reset_device() {
  call(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
  const std::lock_guard lock(state.mutex);
  state.filling.clear();
  state.full.clear();
}

void take_buffers() {
  const std::lock_guard lock(state.mutex);
  state.request = [](uint8_t** buffer, size_t* bytes, size_t*) {
    static std::array<uint64_t, 4096> discarded;
    *buffer = reinterpret_cast<uint8_t*>(discarded.data());
    *bytes = sizeof discarded;
  };
  state.complete = [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {};
  state.filling.clear();
}

constexpr FakeTracer kTracer{
    emit,      complete,     [](size_t records) { state.dropped += records; },
    fail,      reset_device, [](CUpti_CallbackId function) { call(CUPTI_CB_DOMAIN_DRIVER_API, function); },
    call_back, take_buffers};

}  // namespace

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc callback, void*) {
  if (is_set("FAKE_CUPTI_RIVAL")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state.callback = callback;
  fake_tracer() = &kTracer;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain) {
  if (domain == 6) state.wants_state = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId cbid) {
  if (enable != 0) state.callbacks.emplace(domain, cbid);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, size_t*, void*) { return CUPTI_SUCCESS; }

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  state.system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  state.request = funcBufferRequested;
  state.complete = funcBufferCompleted;
  return CUPTI_SUCCESS;
}

// Refuses a client that has skipped an earlier step.
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (state.callback == nullptr || state.request == nullptr || !state.system_thread_ids)
    return CUPTI_ERROR_NOT_INITIALIZED;
  if (kind == CUPTI_ACTIVITY_KIND_MEMSET && is_set("FAKE_CUPTI_NO_MEMSET")) return CUPTI_ERROR_NOT_COMPATIBLE;
  if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !state.migrations_configured)
    return CUPTI_ERROR_NOT_READY;
  const std::lock_guard lock(state.mutex);
  state.kinds[kind] = record_bytes(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) { return cuptiActivityEnable(kind); }

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig*, uint32_t) {
  if (!fake_driver_is_initialised()) return CUPTI_ERROR_NOT_INITIALIZED;
  if (is_set("FAKE_CUPTI_NO_MIGRATIONS")) return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
  state.migrations_configured = true;
  return CUPTI_SUCCESS;
}

// With FAKE_CUPTI_STOPS_AT_EXIT, nothing is recorded after the forced flush.
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const bool forced = flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
  const std::lock_guard lock(state.mutex);
  state.stopped |= forced && is_set("FAKE_CUPTI_STOPS_AT_EXIT");
  for (auto& [thread, buffer] : std::exchange(state.filling, {})) state.full.push_back(buffer);
  std::ranges::reverse(state.full);
  std::erase_if(state.full, [&](const Buffer& buffer) {
    if (!buffer.incomplete.empty() && !forced) return false;
    deliver(buffer);
    return true;
  });
  return CUPTI_SUCCESS;
}

// From 13.3 the real parser refuses to work without a driver. With FAKE_CUPTI_LATE_PARSER this one
// does until the driver has initialised.
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  static const bool late = is_set("FAKE_CUPTI_LATE_PARSER");
  return late && !fake_driver_is_initialised() ? CUPTI_ERROR_UNKNOWN
                                               : real_next_record(buffer, validBufferSizeBytes, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = state.dropped.exchange(0);
  return CUPTI_SUCCESS;
}
