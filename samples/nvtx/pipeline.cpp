// A two-stage pipeline annotated with NVTX. It needs no GPU. Its flaw: the loader is slower than the
// trainer, which spends most of each step in "wait for batch".

#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

namespace {

constexpr int kSteps = 40;
constexpr size_t kBatchValues = 100'000;

struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};

struct Batch {
  nvtxRangeId_t lifetime;
  std::vector<float> values;
};

Batch load(std::minstd_rand& random) {
  const Range loading("load");
  Batch batch{nvtxRangeStartA("batch in flight"), std::vector<float>(kBatchValues)};
  {
    const Range reading("read");
    std::ranges::generate(batch.values, [&] { return std::normal_distribution<float>(3, 1)(random); });
  }
  const Range sorting("sort");
  std::ranges::sort(batch.values);
  return batch;
}

Batch wait_for(std::promise<Batch>& batch) {
  const Range waiting("wait for batch");
  return batch.get_future().get();
}

// One step of gradient descent towards the mean.
double train(const Batch& batch, double estimate) {
  const Range training("train");
  const double mean = std::accumulate(batch.values.begin(), batch.values.end(), 0.0) / kBatchValues;
  return estimate + (mean - estimate) / 4;
}

}  // namespace

int main() {
  std::vector<std::promise<Batch>> batches(kSteps);
  const std::jthread loader([&] {
    nvtxNameOsThreadA(syscall(SYS_gettid), "loader");
    std::minstd_rand random;
    for (auto& batch : batches) batch.set_value(load(random));
  });

  nvtxNameOsThreadA(syscall(SYS_gettid), "trainer");
  double estimate = 0;
  for (int step = 0; step < kSteps; ++step) {
    const Range stepping("step");
    const Batch batch = wait_for(batches[step]);
    estimate = train(batch, estimate);
    nvtxRangeEnd(batch.lifetime);
    if (step % 10 == 9) nvtxMarkA("checkpoint");
  }
  std::printf("Estimated a mean of %.2f in %d steps.\n", estimate, kSteps);
}
