#include "collector/inject/cupti_tracing.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>

#include "collector/clock.h"
#include "collector/inject/cupti_buffers.h"

namespace hindsight::inject {
namespace {

using namespace std::chrono_literals;
using spool::CuptiProblem;
using spool::GpuState;

constexpr auto kFlushPeriod = 250ms;
constexpr auto kLongestExitFlush = 5s;

// These are in the headers only from CUDA 12.3. Older libraries refuse them, which does no harm.
constexpr int kPerThreadBuffersAttribute = 9;
constexpr int kStateDomain = 6;
constexpr CUpti_CallbackId kFatalError = 1;
struct StateData {
  CUptiResult result;
  const char* message;
};
#if CUPTI_API_VERSION >= 22
static_assert(kPerThreadBuffersAttribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
static_assert(kStateDomain == CUPTI_CB_DOMAIN_STATE && kFatalError == CUPTI_CBID_STATE_FATAL_ERROR);
static_assert(offsetof(StateData, message) == offsetof(CUpti_StateData, notification.message));
#endif

struct WantedKind {
  CUpti_ActivityKind kind;
  const char* name;
};

std::vector<WantedKind> wanted_kinds() {
  std::vector<WantedKind> kinds{{CUPTI_ACTIVITY_KIND_DEVICE, "devices"},
                                {CUPTI_ACTIVITY_KIND_CONTEXT, "contexts"},
                                {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},
                                {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
                                {CUPTI_ACTIVITY_KIND_MEMCPY2, "peer copies"},
                                {CUPTI_ACTIVITY_KIND_MEMSET, "memsets"},
                                {CUPTI_ACTIVITY_KIND_RUNTIME, "runtime calls"},
                                {CUPTI_ACTIVITY_KIND_DRIVER, "driver calls"},
                                {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "synchronisation"},
                                {CUPTI_ACTIVITY_KIND_OVERHEAD, "overhead"}};
  const char* graphs = std::getenv(spool::kGraphsVariable);
  if (graphs != nullptr && std::string_view(graphs) == "whole") {
    kinds.push_back({CUPTI_ACTIVITY_KIND_GRAPH_TRACE, "whole graphs"});
  }
  return kinds;
}

class Tracing;

// CUPTI's buffer callbacks take no context. Never destroyed.
Tracing* tracing = nullptr;

class Tracing {
 public:
  explicit Tracing(ProcessLog& process) : process_(process) {}

  void start() {
    subscribe();
    set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
    set_attribute(static_cast<CUpti_ActivityAttribute>(kPerThreadBuffersAttribute));
    require(cupti_.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "choosing thread ids");
    align_clock();
    const std::vector<WantedKind> kinds = wanted_kinds();
    for (const WantedKind& wanted : kinds) buffers_.accept(wanted.kind);
    require(cupti_.cuptiActivityRegisterCallbacks(on_buffer_wanted, on_buffer_filled), "registering buffers");
    for (const auto& [kind, name] : kinds) {
      const CUptiResult result = cupti_.cuptiActivityEnable(kind);
      if (result != CUPTI_SUCCESS)
        report(CuptiProblem::kKindRefused, name + (": " + cupti_.describe(result)));
    }
    uint32_t version = 0;
    if (cupti_.cuptiGetVersion(&version) == CUPTI_SUCCESS) set("cupti_version", std::to_string(version));
    set("cupti_path", cupti_.path());

    process_.spool.layout().gpu_state = GpuState::kTracing;
    start_flushing();
    std::atexit([] { tracing->finish(); });
  }

 private:
  static void CUPTIAPI on_buffer_wanted(uint8_t** buffer, size_t* bytes, size_t* most_records) noexcept {
    *buffer = tracing->buffers_.lend();
    *bytes = *buffer == nullptr ? 0 : CuptiBuffers::kBufferBytes;
    *most_records = 0;
  }

  static void CUPTIAPI on_buffer_filled(CUcontext context, uint32_t stream, uint8_t* buffer, size_t,
                                        size_t valid_bytes) noexcept {
    if (tracing->forked()) return;
    tracing->buffers_.take_back(buffer, valid_bytes);
    tracing->count_dropped(context, stream);
  }

  static void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data) noexcept {
    if (tracing->forked()) return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart || id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop)) {
      if (static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_ENTER) return;
      const spool::Moment moment{now_ns(CLOCK_REALTIME), id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart};
      tracing->process_.write(spool::RecordType::kProfiler, moment, {});
    } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      // cudaDeviceReset is about to discard the context, with its records.
      if (static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_ENTER) tracing->flush(0);
    } else if (domain == kStateDomain && id == kFatalError) {
      const auto& state = *static_cast<const StateData*>(data);
      tracing->report(CuptiProblem::kFatal,
                      state.message != nullptr ? state.message : tracing->cupti_.describe(state.result));
    }
  }

  // A forked child inherits this object, but neither its thread nor its spool.
  bool forked() const { return getpid() != pid_; }

  void report(CuptiProblem problem, const std::string& details) {
    process_.write(spool::RecordType::kCuptiProblem, problem, {details});
  }

  void set(std::string_view key, const std::string& value) {
    process_.write(spool::RecordType::kSetting, spool::NoBody{}, {key, value});
  }

  void require(CUptiResult result, const std::string& step) const {
    if (result == CUPTI_SUCCESS) return;
    const bool rival = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    throw CuptiFailure(rival ? CuptiProblem::kRival : CuptiProblem::kRefused,
                       cupti_.describe(result) + " from " + cupti_.path() + " on " + step);
  }

  void subscribe() {
    CUpti_SubscriberHandle subscriber = nullptr;
    require(cupti_.cuptiSubscribe(&subscriber, on_callback, nullptr), "subscribing");
    cupti_.cuptiEnableDomain(1, subscriber, static_cast<CUpti_CallbackDomain>(kStateDomain));
    cupti_.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                               CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020);
    // cudaProfilerStart and cudaProfilerStop call these.
    for (const auto id : {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop})
      cupti_.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }

  void set_attribute(CUpti_ActivityAttribute attribute) const {
    uint8_t on = 1;
    size_t bytes = sizeof on;
    cupti_.cuptiActivitySetAttribute(attribute, &bytes, &on);
  }

  // CUPTI's clock is CLOCK_REALTIME except under WSL, where it counts from boot.
  void align_clock() {
    constexpr int64_t kSameClockNs = int64_t{3600} * 1'000'000'000;
    uint64_t cupti_time = 0;
    if (cupti_.cuptiGetTimestamp(&cupti_time) != CUPTI_SUCCESS) return;
    const int64_t offset = now_ns(CLOCK_REALTIME) - static_cast<int64_t>(cupti_time);
    if (std::abs(offset) > kSameClockNs) process_.spool.layout().cupti_clock_offset_ns = offset;
  }

  void count_dropped(CUcontext context, uint32_t stream) {
    size_t dropped = 0;
    if (cupti_.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS) {
      process_.spool.count(spool::Loss::kInCupti, dropped);
    }
  }

  bool flush(uint32_t flags) {
    const CUptiResult result = cupti_.cuptiActivityFlushAll(flags);
    count_dropped(nullptr, 0);
    return result == CUPTI_SUCCESS;
  }

  // Not asked while CUDA initialises, which a CUDA call could re-enter. A runtime older than 12 is
  // not asked at all, because it would start CUDA to answer.
  void record_versions() {
    for (const auto& [key, library, function] :
         {std::array{"cuda_driver_version", "libcuda.so.1", "cuDriverGetVersion"},
          {"cuda_runtime_version", "libcudart.so.12", "cudaRuntimeGetVersion"},
          {"cuda_runtime_version", "libcudart.so.13", "cudaRuntimeGetVersion"}}) {
      void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
      const auto get_version =
          reinterpret_cast<int (*)(int*)>(handle == nullptr ? nullptr : dlsym(handle, function));
      int version = 0;
      if (get_version != nullptr && get_version(&version) == 0) set(key, std::to_string(version));
    }
  }

  // The thread takes none of the program's signals.
  void start_flushing() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const int error = pthread_create(
        &thread, nullptr, [](void*) -> void* { return tracing->flush_until_exit(), nullptr; }, nullptr);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) throw CuptiFailure(CuptiProblem::kRefused, "the flushing thread cannot be started");
    pthread_detach(thread);
  }

  bool exit_comes_within(std::chrono::milliseconds period) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, period, [&] { return exiting_; });
  }

  // Only the last flush is forced: it gives up on the end time of whatever is still running.
  void flush_until_exit() {
    pthread_setname_np(pthread_self(), "hindsight");
    buffers_.ignore_calls_of(syscall(SYS_gettid));
    bool exiting = exit_comes_within(kFlushPeriod);
    record_versions();
    for (; !exiting; exiting = exit_comes_within(kFlushPeriod)) flush(0);
    if (flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) process_.spool.layout().gpu_state = GpuState::kFlushed;
    const std::lock_guard lock(mutex_);
    finished_ = true;
    changed_.notify_all();
  }

  // The flush runs on the other thread, so that a stuck driver cannot keep the program from exiting.
  void finish() {
    if (forked()) return;
    std::unique_lock lock(mutex_);
    exiting_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, kLongestExitFlush, [&] { return finished_; });
  }

  ProcessLog& process_;
  const pid_t pid_ = getpid();
  const CuptiLibrary cupti_;
  CuptiBuffers buffers_{cupti_, process_};

  std::mutex mutex_;
  std::condition_variable changed_;
  bool exiting_ = false;
  bool finished_ = false;
};

}  // namespace

void start_cupti_tracing(ProcessLog& process) {
  tracing = new Tracing(process);
  tracing->start();
}

}  // namespace hindsight::inject
