#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace hindsight {

// "cublas" for ".../libcublas.so.12", also where a wheel has renamed it "libcublas-1a2b3c4d.so.12".
// Empty if it is not a CUDA library. Parts of a library, such as libcudnn_ops, are not.
inline std::string_view cuda_library_name(std::string_view path) {
  static constexpr std::array<std::string_view, 23> kNames{
      "cuda",     "cudart",       "cublas",     "cublasLt", "cudnn",  "nccl",       "cufft",      "curand",
      "cusolver", "cusparse",     "cusparseLt", "cutensor", "cufile", "cudss",      "nvrtc",      "nvJitLink",
      "nvjpeg",   "nvshmem_host", "nvinfer",    "nppc",     "nvcomp", "custatevec", "cutensornet"};
  std::string_view file = path.substr(path.rfind('/') + 1);
  if (!file.starts_with("lib")) return {};
  file = file.substr(0, file.find(".so")).substr(3);
  constexpr size_t kHashDigits = 8;
  const size_t dash = file.find('-');
  if (dash != file.npos && file.size() - dash - 1 == kHashDigits) file = file.substr(0, dash);
  const auto* found = std::ranges::find(kNames, file);
  return found == kNames.end() ? std::string_view() : *found;
}

}  // namespace hindsight
