// What tests/gpu records, chosen by the first argument. Every hang is bounded, and every failure is
// an ordinary error of the program.

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <map>

#include "sample.cuh"

constexpr int kSteps = 100;
constexpr size_t kBytes = size_t{8} << 20;
constexpr long long kMillisecond = 1'000'000;
constexpr long long kHangNs = 4000 * kMillisecond;

__device__ void wait_for(long long nanoseconds) {
  long long start;
  long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}

__global__ void early() {}
__global__ void late() {}
__global__ void spin(long long nanoseconds) { wait_for(nanoseconds); }
__global__ void write_to(char* bytes) { bytes[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void multiply(float* values) {
  float value = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int round = 0; round < 2000; ++round) value = value * 0.999F + 1;
  values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// CUPTI has long delivered these when the scenario goes on.
void begin() {
  for (int step = 0; step < kSteps; ++step) early<<<1, 1>>>();
  check(cudaDeviceSynchronize());
  sleep(1);
  nvtxRangePushA("last step");
}

// The running kernel keeps CUPTI from delivering anything after it, so only salvage can show it.
void crash(void (*die)()) {
  begin();
  cudaFuncAttributes loaded;
  check(cudaFuncGetAttributes(&loaded, late));
  spin<<<1, 1>>>(1000 * kMillisecond);
  for (int step = 0; step < kSteps; ++step) late<<<1, 1>>>();
  usleep(100'000);
  die();
}

void fault() {
  begin();
  write_to<<<1, 1>>>(nullptr);
  if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
}

void hang(bool killed) {
  begin();
  spin<<<1, 1>>>(kHangNs);
  if (killed) alarm(3);
  check(cudaDeviceSynchronize());
  nvtxRangePop();
}

// The program never waits for this kernel, which ends at once.
void idle() {
  early<<<1, 1>>>();
  sleep(3);
}

void graph() {
  cudaStream_t stream;
  cudaGraph_t captured;
  cudaGraphExec_t runnable;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 3; ++node) late<<<1, 1, 0, stream>>>();
  check(cudaStreamEndCapture(stream, &captured));
  check(cudaGraphInstantiateWithFlags(&runnable, captured, 0));
  for (int step = 0; step < kSteps; ++step) check(cudaGraphLaunch(runnable, stream));
  check(cudaStreamSynchronize(stream));
}

void memory() {
  char* device;
  check(cudaMalloc(&device, kBytes));
  check(cudaFree(device));

  char* managed;
  check(cudaMallocManaged(&managed, 2 * kBytes));
  for (size_t index = 0; index < 2 * kBytes; ++index) managed[index] = 0;
  write_to<<<2 * kBytes / 256, 256>>>(managed);
  check(cudaDeviceSynchronize());
  size_t sum = 0;
  for (size_t index = 0; index < 2 * kBytes; ++index) sum += managed[index];
  check(sum == 2 * kBytes ? cudaFree(managed) : cudaErrorUnknown);
  // The driver hands over migrations in its own time.
  sleep(1);
}

void misuse() {
  begin();
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuModuleGetLoadingMode");
  if (function != nullptr) reinterpret_cast<int (*)(int*)>(function)(nullptr);
  nvtxRangePop();
}

// Registered before CUDA starts, so it runs after the collector's own handler. It says so if the
// runtime is still alive by then.
void work_at_exit() {
  std::atexit([] {
    late<<<1, 1>>>();
    if (cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess) std::puts("worked");
  });
  begin();
  nvtxRangePop();
}

// Prints the mean nanoseconds of `work`, leaving out a warm-up and the waits between rounds.
template <class Work>
void time_rounds(int rounds, int times, Work work) {
  std::chrono::nanoseconds total{};
  for (int round = -rounds / 10; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int time = 0; time < times; ++time) work();
    if (round >= 0) total += std::chrono::steady_clock::now() - start;
    check(cudaDeviceSynchronize());
  }
  std::printf("%lld\n", static_cast<long long>(total.count() / rounds / times));
}

// A round is too short to fill the launch queue, so the time is the CPU's.
void time_launch() {
  time_rounds(500, 400, [] { early<<<1, 1>>>(); });
}

void time_step() {
  constexpr int kBlocks = 8192;
  constexpr int kThreads = 256;
  float* values;
  check(cudaMalloc(&values, kBlocks * kThreads * sizeof(float)));
  check(cudaMemset(values, 0, kBlocks * kThreads * sizeof(float)));
  time_rounds(50, 1, [&] {
    for (int layer = 0; layer < kSteps; ++layer) multiply<<<kBlocks, kThreads>>>(values);
    check(cudaDeviceSynchronize());
  });
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"segfault", [] { crash([] { std::raise(SIGSEGV); }); }},
                                                    {"abort", [] { crash([] { std::abort(); }); }},
                                                    {"kill", [] { crash([] { std::raise(SIGKILL); }); }},
                                                    {"quit", [] { crash([] { _exit(3); }); }},
                                                    {"fault", fault},
                                                    {"hang", [] { hang(false); }},
                                                    {"hang-killed", [] { hang(true); }},
                                                    {"idle", idle},
                                                    {"graph", graph},
                                                    {"memory", memory},
                                                    {"misuse", misuse},
                                                    {"at-exit", work_at_exit},
                                                    {"time-launch", time_launch},
                                                    {"time-step", time_step}};
  const auto chosen = scenarios.find(argc == 2 ? argv[1] : "");
  if (chosen == scenarios.end()) {
    std::fprintf(stderr, "Usage: %s SCENARIO, which is one of:\n", argv[0]);
    for (const auto& [name, play] : scenarios) std::fprintf(stderr, "  %s\n", name.c_str());
    return 2;
  }
  chosen->second();
}
