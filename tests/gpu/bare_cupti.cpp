// The floor for the cost of tracing: CUPTI, set up for the same work and calls as the collector
// traces, with buffers that are thrown away. It is loaded through CUDA_INJECTION64_PATH.

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "collector/inject/cupti_library.h"

namespace {

constexpr size_t kBufferBytes = size_t{1} << 20;
constexpr int kPerThreadBuffersAttribute = 9;

void start() {
  const hindsight::inject::CuptiLibrary cupti;
  const auto require = [&](CUptiResult result) {
    if (result != CUPTI_SUCCESS) throw std::runtime_error(cupti.describe(result));
  };
  CUpti_SubscriberHandle subscriber = nullptr;
  require(cupti.cuptiSubscribe(
      &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
  uint8_t on = 1;
  size_t size = sizeof on;
  cupti.cuptiActivitySetAttribute(static_cast<CUpti_ActivityAttribute>(kPerThreadBuffersAttribute), &size,
                                  &on);
  require(cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  require(cupti.cuptiActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* bytes, size_t* most_records) {
        *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
        *bytes = kBufferBytes;
        *most_records = 0;
      },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t) { std::free(buffer); }));
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
        CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER})
    require(cupti.cuptiActivityEnable(kind));
}

}  // namespace

// A baseline that traced nothing must not be measured.
extern "C" int InitializeInjection() try {
  start();
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bare CUPTI failed: %s\n", error.what());
  std::_Exit(1);
}
