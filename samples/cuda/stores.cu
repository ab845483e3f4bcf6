// Flaw: each thread stores one byte. Fix: each stores sixteen at once.

#include "sample.cuh"

constexpr int kBytes = 256 << 20;
constexpr int kBlock = 256;
constexpr int kRounds = 20;

__global__ void fill_scalar(unsigned char* bytes) { bytes[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void fill_vector(uint4* words) {
  constexpr unsigned kOnes = 0x01010101;
  words[blockIdx.x * blockDim.x + threadIdx.x] = make_uint4(kOnes, kOnes, kOnes, kOnes);
}

int main(int argc, char** argv) {
  const bool fixed = wants_fix(argc, argv);
  unsigned char* bytes;
  check(cudaMalloc(&bytes, kBytes));

  measure([&] {
    check(cudaMemsetAsync(bytes, 0, kBytes));
    for (int round = 0; round < kRounds; ++round) {
      if (fixed) {
        fill_vector<<<kBytes / sizeof(uint4) / kBlock, kBlock>>>(reinterpret_cast<uint4*>(bytes));
      } else {
        fill_scalar<<<kBytes / kBlock, kBlock>>>(bytes);
      }
    }
  });
}
