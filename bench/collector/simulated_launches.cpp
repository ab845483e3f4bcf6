// Gives the fake CUPTI simulated launches: a runtime call, the driver call inside it and a kernel, with
// random names, shapes, streams and times. Takes their number, and prints how many records it made.

#include <unistd.h>

#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "collector/clock.h"
#include "collector/cupti_records.h"
#include "tests/fake/fake_driver.h"

namespace {

namespace cupti = hindsight::cupti;

constexpr size_t kKernelNames = 500;
constexpr uint32_t kLaunchesBetweenPauses = 1000;

template <class Record>
void emit(const Record& record) {
  fake_tracer()->emit(&record, sizeof record, true);
}

}  // namespace

int main(int, char** argv) {
  // CUPTI's names stay valid to the very end.
  auto& names = *new std::vector<std::string>;
  while (names.size() < kKernelNames)
    names.push_back("_Z16simulated_kernel" + std::string(200, 'I') + std::to_string(names.size()));
  cuInit(0);
  std::mt19937 random(1);
  const uint32_t launches = std::atoi(argv[1]);
  uint64_t time = hindsight::now_ns(CLOCK_REALTIME);
  for (uint32_t correlation = 1; correlation <= launches; ++correlation) {
    time += 1000 + random() % 1000;
    cupti::Call call{CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, time + 100,
                     time + 500};
    call.threadId = getpid();
    call.correlationId = correlation;
    emit(call);
    call.kind = CUPTI_ACTIVITY_KIND_RUNTIME;
    call.cbid = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;
    call.start = time;
    call.end = time + 600 + random() % 400;
    emit(call);

    const size_t which = random() % kKernelNames;
    cupti::Kernel kernel{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    kernel.name = names[which].c_str();
    kernel.start = call.end + random() % 5000;
    kernel.end = kernel.start + 1000 + random() % 50'000;
    kernel.correlationId = correlation;
    kernel.contextId = 1;
    kernel.streamId = 7 + random() % 4;
    kernel.gridX = static_cast<int32_t>(1 + which + random() % 4);
    kernel.blockX = 32 << which % 4;
    emit(kernel);
    if (correlation % kLaunchesBetweenPauses == 0) usleep(1000);
  }
  // The driver calls are nested, so they are no events.
  std::printf("{\"records\": %lu, \"events\": %lu}\n", 3UL * launches, 2UL * launches);
}
