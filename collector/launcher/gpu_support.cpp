#include "collector/launcher/gpu_support.h"

#include <dlfcn.h>

#include "collector/messages.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

using spool::CuptiProblem;

Explanation explain_silence(bool has_driver, const GpuOutcome& gpu) {
  if (gpu.died_tracing) {
    return {"the program started CUDA, but ended before CUPTI had reported a kernel, copy or memset.",
            "Its last CUDA calls and its output may show why."};
  }
  if (gpu.cuda_started) {
    return {"the program started CUDA, but CUPTI reported no kernel, copy or memset.",
            "If it did use the GPU, turn off any profiler inside it, such as torch.profiler."};
  }
  const std::string no_driver =
      "this machine has no NVIDIA driver (libcuda.so.1), so only NVTX was recorded.";
#ifdef HINDSIGHT_HAS_CUPTI
  if (!has_driver)
    return {no_driver, "Record on a machine with a GPU. In a container, pass the GPU through."};
  return {"the program never started CUDA.",
          "If it should have, check that it sees a GPU and passes its environment on to its children."};
#else
  if (has_driver) return explain(CuptiProblem::kNotBuilt, "");
  return {
      no_driver,
      "Record on a machine with a GPU, and build Hindsight again first: this one was built without the CUDA "
      "Toolkit."};
#endif
}

}  // namespace

std::optional<int> cuda_driver_version() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return std::nullopt;
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  int version = 0;
  if (get_version == nullptr || get_version(&version) != 0) return std::nullopt;
  return version;
}

Explanation explain(CuptiProblem problem, std::string_view details) {
  const std::string detail = " (" + std::string(details) + ").";
  switch (problem) {
    case CuptiProblem::kNotBuilt:
      return {"this Hindsight was built without the CUDA Toolkit, so it records only NVTX.",
              "Install the toolkit, version 12 or later, and build again."};
    case CuptiProblem::kNotFound:
      return {"CUPTI was not found" + detail, "Set HINDSIGHT_CUPTI to the path of libcupti.so."};
    case CuptiProblem::kRival:
      return {"another profiler or debugger holds CUPTI" + detail, "Run the program without it."};
    case CuptiProblem::kSilent:
      return {
          "CUPTI went silent while the program still used the GPU. A profiler inside the program, such as "
          "torch.profiler, has probably taken its records.",
          "Turn that profiler off while recording."};
    default:
      return {"CUPTI failed" + detail,
              "Set HINDSIGHT_CUPTI to a libcupti.so that suits the driver and the GPU."};
  }
}

Explanation explain_missing_kernels() {
  return {"the program launched kernels, but CUPTI reported none.",
          "This CUPTI may be too old for the GPU, or faulty like that of CUDA 12.4 Update 1. Set "
          "HINDSIGHT_CUPTI to another."};
}

void explain_missing_gpu_data(const GpuOutcome& gpu, bool has_driver, hind::Facts& facts) {
  if (gpu.saw_work && !gpu.untraced) return;
  const Explanation why = gpu.untraced.value_or(explain_silence(has_driver, gpu));
  const std::string text = (gpu.saw_work ? "GPU data is missing: " : "No GPU data: ") + why.cause;
  // Recording only NVTX is a fair use of a machine with no GPU. An empty capture never is.
  const bool nvtx_only = !has_driver && !gpu.cuda_started && gpu.saw_annotations;
  add_note(facts, nvtx_only ? hind::Note::WARNING : hind::Note::ERROR, "no-gpu-data", text, why.advice);
  collector::tell((gpu.saw_work ? "GPU data is missing: " : "no GPU data: ") + why.cause + " " + why.advice);
}

}  // namespace hindsight::launcher
