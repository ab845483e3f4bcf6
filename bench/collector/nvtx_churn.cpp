// Everything that could make the launcher grow: ever-new names, threads and processes, spans that never
// end, pushes with no pop, and output. Takes the number of rounds, and prints how many events it made.

#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <thread>

namespace {

constexpr int kNamesInRound = 100;
constexpr int kRoundsForProcess = 100;

void name_and_leave_open(const std::string& round) {
  nvtxNameOsThreadA(syscall(SYS_gettid), ("worker " + round).c_str());
  for (int index = 0; index < kNamesInRound; ++index) {
    nvtxRangePushA(("request " + round + "/" + std::to_string(index) + " of a long-running service").c_str());
    nvtxRangePop();
    nvtxRangeStartA(("never ended " + round + "/" + std::to_string(index)).c_str());
  }
}

}  // namespace

int main(int, char** argv) {
  int64_t events = 0;
  for (int round = 0; round < std::atoi(argv[1]); ++round) {
    const std::string name = std::to_string(getpid()) + "." + std::to_string(round);
    std::thread(name_and_leave_open, name).join();
    nvtxRangePushA(("never popped " + name).c_str());
    events += 2 * kNamesInRound + 1;
    if (round % kRoundsForProcess != 0) continue;
    std::fprintf(stderr, "round %s\n", name.c_str());
    if (fork() == 0) {
      nvtxMarkA("short-lived process");
      _exit(0);
    }
    wait(nullptr);
    ++events;
  }
  std::printf("{\"events\": %ld}\n", events);
}
