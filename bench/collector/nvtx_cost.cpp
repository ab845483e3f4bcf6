// Times an NVTX push and pop against two clock reads through function pointers. run.py records it.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "collector/clock.h"

namespace {

using hindsight::now_ns;

constexpr int kRounds = 51;
constexpr int kPairs = 200'000;
constexpr useconds_t kDrainMicroseconds = 60'000;

int64_t (*volatile read_clock)() = [] { return now_ns(CLOCK_REALTIME); };

// In this thread's CPU time, which includes its page faults but not other programs' turns.
template <class Pair>
double time_pairs(Pair pair) {
  const int64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);
  for (int index = 0; index < kPairs; ++index) pair();
  return static_cast<double>(now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / kPairs;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

int main() {
  std::vector<double> bare(kRounds);
  std::vector<double> recorded(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    bare[round] = time_pairs([] { return read_clock() + read_clock(); });
    recorded[round] = time_pairs([] { return nvtxRangePushA("forward pass") + nvtxRangePop(); });
    usleep(kDrainMicroseconds);
  }
  std::printf("{\"pair_ns\": %.2f, \"clock_reads_ns\": %.2f, \"records\": %d, \"events\": %d}\n",
              median(recorded), median(bare), 2 * kRounds * kPairs, kRounds * kPairs);
}
