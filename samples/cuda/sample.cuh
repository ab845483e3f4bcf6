#pragma once

// What the CUDA samples share. Each takes one argument, `flawed` or `fixed`.

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <string>

inline void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

inline bool wants_fix(int argc, char** argv) {
  const std::string variant = argc == 2 ? argv[1] : "";
  if (variant == "flawed" || variant == "fixed") return variant == "fixed";
  std::fprintf(stderr, "Usage: %s flawed|fixed\n", argv[0]);
  std::exit(2);
}

// Warms up, then runs `work` in the NVTX range "measured" and prints its time by CUDA events. The
// events are in the default stream, so they wait for every other stream.
template <class Work>
void measure(Work work) {
  cudaEvent_t start;
  cudaEvent_t end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  work();
  check(cudaDeviceSynchronize());

  nvtxRangePushA("measured");
  check(cudaEventRecord(start));
  work();
  check(cudaGetLastError());
  check(cudaEventRecord(end));
  check(cudaEventSynchronize(end));
  nvtxRangePop();

  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, end));
  std::printf("%.4f ms by CUDA events\n", milliseconds);
}
