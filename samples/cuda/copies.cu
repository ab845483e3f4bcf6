// Flaw: one stream uploads, computes and downloads in turn, so two of the GPU's three engines are
// always idle. Fix: a stream for each piece, which lets them overlap.

#include "sample.cuh"

constexpr int kPieces = 8;
constexpr int kPieceValues = 4 << 20;
constexpr size_t kPieceBytes = kPieceValues * sizeof(float);
constexpr int kBlock = 256;

__global__ void iterate(float* values) {
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  float result = value;
  for (int round = 0; round < 2000; ++round) result = result * 0.999f + 1;
  value = result;
}

int main(int argc, char** argv) {
  const bool fixed = wants_fix(argc, argv);
  float* host;
  float* device;
  check(cudaMallocHost(&host, kPieces * kPieceBytes));
  check(cudaMalloc(&device, kPieces * kPieceBytes));
  for (int index = 0; index < kPieces * kPieceValues; ++index) host[index] = 1;
  cudaStream_t streams[kPieces];
  for (cudaStream_t& stream : streams) check(cudaStreamCreate(&stream));

  measure([&] {
    for (int piece = 0; piece < kPieces; ++piece) {
      const cudaStream_t stream = streams[fixed ? piece : 0];
      const int first = piece * kPieceValues;
      check(cudaMemcpyAsync(device + first, host + first, kPieceBytes, cudaMemcpyHostToDevice, stream));
      iterate<<<kPieceValues / kBlock, kBlock, 0, stream>>>(device + first);
      check(cudaMemcpyAsync(host + first, device + first, kPieceBytes, cudaMemcpyDeviceToHost, stream));
    }
  });
}
