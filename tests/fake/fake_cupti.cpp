// The stateful calls of CUPTI, without a GPU. It links the real library, so the record parser, the
// name tables and the version are NVIDIA's. Like the real one, it keeps a buffer for each thread,
// delivers buffers out of order and under its lock, and holds back any with an incomplete record.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "tests/fake/fake_driver.h"

namespace {

struct Buffer {
  uint8_t* data = nullptr;
  size_t size = 0;
  size_t used = 0;
  bool incomplete = false;
};

struct State {
  std::mutex mutex;
  CUpti_CallbackFunc callback = nullptr;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<uint32_t> kinds;
  std::map<std::thread::id, Buffer> filling;
  std::vector<Buffer> full;
  std::atomic<size_t> dropped = 0;
  bool system_thread_ids = false;
  bool wants_state = false;
  bool wants_reset = false;
  std::set<CUpti_CallbackId> driver_callbacks;
};

State& state = *new State;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

// The sizes that older releases' headers give, by cuptiGetVersion.
size_t record_bytes(uint32_t kind, size_t newest) {
  static const uint32_t version = [] {
    uint32_t number = 0;
    cuptiGetVersion(&number);
    return number;
  }();
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return version < 130000 ? 208 : version < 130100 ? 216 : 224;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return version < 26 ? 88 : 96;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return version < 26 ? 40 : 56;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return version < 21 ? 48 : 56;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return version < 19 ? 40 : version < 22 ? 48 : 56;
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return sizeof(CUpti_ActivityDevice4) + (version < 19 ? 0 : 8);
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      return version < 22 ? 16 : version < 24 ? 24 : 32;
    default:
      return newest;
  }
}

void emit(const void* record, size_t given_bytes, bool complete) {
  const uint32_t kind = static_cast<const CUpti_Activity*>(record)->kind;
  const size_t bytes = record_bytes(kind, given_bytes);
  const std::lock_guard lock(state.mutex);
  if (!state.kinds.contains(kind)) return;
  Buffer& buffer = state.filling[std::this_thread::get_id()];
  if (buffer.used + bytes > buffer.size) {
    if (buffer.data != nullptr) state.full.push_back(std::exchange(buffer, {}));
    size_t most_records = 0;
    state.request(&buffer.data, &buffer.size, &most_records);
  }
  std::memcpy(buffer.data + buffer.used, record, std::min(bytes, given_bytes));
  buffer.used += bytes;
  buffer.incomplete |= !complete;
}

void fail(const char* message) {
  const struct {
    CUptiResult result;
    const char* message;
  } notification{CUPTI_ERROR_UNKNOWN, message};
  if (state.wants_state) state.callback(nullptr, static_cast<CUpti_CallbackDomain>(6), 1, &notification);
}

void reset_device() {
  const CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER};
  if (state.wants_reset)
    state.callback(nullptr, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020,
                   &data);
  const std::lock_guard lock(state.mutex);
  state.filling.clear();
  state.full.clear();
}

void call_driver(CUpti_CallbackId function) {
  if (!state.driver_callbacks.contains(function)) return;
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData data{.callbackSite = site};
    state.callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, function, &data);
  }
}

constexpr FakeTracer kTracer{emit, [](size_t records) { state.dropped += records; }, fail, reset_device,
                             call_driver};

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
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && enable != 0) state.driver_callbacks.insert(cbid);
  if (cbid == CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020) state.wants_reset = enable != 0;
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
  state.kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const std::lock_guard lock(state.mutex);
  for (auto& [thread, buffer] : std::exchange(state.filling, {})) state.full.push_back(buffer);
  std::ranges::reverse(state.full);
  std::erase_if(state.full, [&](const Buffer& buffer) {
    if (buffer.incomplete && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) return false;
    state.complete(nullptr, 0, buffer.data, buffer.size, buffer.used);
    return true;
  });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  *dropped = state.dropped.exchange(0);
  return CUPTI_SUCCESS;
}
