// Programs that annotate themselves and then live or die in a particular way.

#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <string>
#include <thread>
#include <vector>

namespace {

void ranges(const char* name, int count) {
  for (int index = 0; index < count; ++index) {
    nvtxRangePushA(name);
    nvtxRangePop();
  }
}

// All are alive at once, and each ends a span that the main thread started later than it did.
void crowd(int count) {
  std::latch all_started(count + 1);
  std::vector<nvtxRangeId_t> spans(count);
  std::vector<std::jthread> threads(count);
  for (int index = 0; index < count; ++index) {
    threads[index] = std::jthread([&, index] {
      nvtxRangePushA(std::to_string(gettid()).c_str());
      all_started.arrive_and_wait();
      ranges("inner", 10);
      nvtxRangeEnd(spans[index]);
      nvtxRangePop();
    });
  }
  for (nvtxRangeId_t& span : spans) span = nvtxRangeStartA("handed over");
  all_started.count_down();
}

void family(char* program) {
  nvtxRangePushA("parent");
  if (fork() == 0) {
    nvtxRangePop();
    nvtxRangePushA("before exec");
    execl(program, program, "ranges", "2", nullptr);
  }
  wait(nullptr);
  nvtxRangePop();
}

// Overfills the spool while the launcher is stopped.
void flood(int count) {
  nvtxRangePushA("outer");
  kill(getppid(), SIGSTOP);
  ranges(std::string(4000, 'x').c_str(), count);
  kill(getppid(), SIGCONT);
}

void leave_open() {
  ranges("closed", 100);
  nvtxRangePushA("open range");
  nvtxRangeStartA("open span");
  nvtxMarkA("last words");
}

}  // namespace

int main(int, char** argv) {
  const std::string scenario = argv[1];
  const int number = std::atoi(argv[2]);
  if (scenario == "ranges") ranges("range", number);
  if (scenario == "long-name") ranges(std::string(number, 'x').c_str(), 1);
  if (scenario == "crowd") crowd(number);
  if (scenario == "family") family(argv[0]);
  if (scenario == "flood") flood(number);
  if (scenario == "raise" || scenario == "quit" || scenario == "wait") leave_open();
  if (scenario == "raise") {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  if (scenario == "quit") _exit(number);
  if (scenario == "wait") {
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
  }
}
