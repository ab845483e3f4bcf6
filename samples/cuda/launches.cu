// Flaw: a launch for each row, so the GPU waits on the CPU. Fix: one launch for all rows.

#include "sample.cuh"

constexpr int kRows = 5000;
constexpr int kColumns = 256;

__global__ void increment(float* rows) { rows[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main(int argc, char** argv) {
  const bool fixed = wants_fix(argc, argv);
  float* rows;
  check(cudaMalloc(&rows, kRows * kColumns * sizeof(float)));
  check(cudaMemset(rows, 0, kRows * kColumns * sizeof(float)));

  measure([&] {
    if (fixed) {
      increment<<<kRows, kColumns>>>(rows);
    } else {
      for (int row = 0; row < kRows; ++row) increment<<<1, kColumns>>>(rows + row * kColumns);
    }
  });
}
