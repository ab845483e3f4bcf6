// Run under `hindsight record`. Times an NVTX push and pop against two clock reads through function
// pointers, and reads how much CPU time the launcher spends on the records.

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
  clockid_t launcher{};
  if (std::getenv("HINDSIGHT_SPOOL") == nullptr || clock_getcpuclockid(getppid(), &launcher) != 0) {
    std::fputs("Usage: hindsight record -o bench.hind -- nvtx-cost\n", stderr);
    return 2;
  }
  const int64_t launcher_start = now_ns(launcher);
  std::vector<double> bare(kRounds);
  std::vector<double> recorded(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    bare[round] = time_pairs([] { return read_clock() + read_clock(); });
    recorded[round] = time_pairs([] { return nvtxRangePushA("forward pass") + nvtxRangePop(); });
    usleep(kDrainMicroseconds);
  }
  usleep(1'000'000);
  std::printf("push and pop: %.1f ns; two clock reads: %.1f ns; ratio %.2f (target: 2 at most)\n",
              median(recorded), median(bare), median(recorded) / median(bare));
  std::printf("launcher: %.1f million records for each second of CPU time (target: 5 at least)\n",
              2e3 * kRounds * kPairs / static_cast<double>(now_ns(launcher) - launcher_start));
}
