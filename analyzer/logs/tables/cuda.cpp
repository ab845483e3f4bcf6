// CUDA's errors, as programs print them and as its own log has them.

#include "analyzer/logs/log_rule.h"

namespace hindsight::logs {
namespace {

using enum Culprit;
using enum Confidence;
using hind::Note;

constexpr std::string_view kAfterAnError =
    "cuda-error cuda-call-failed sanitizer-api-error profiled-program-failed profiler-no-kernels "
    "nccl-cuda-error nccl-failed nccl-peer-gone nccl-timeout nccl-stuck rank-failed process-aborted";

}  // namespace

std::vector<LogRule> cuda_rules() {
  return {
      {.id = "cuda-ecc-error",
       .signs = {{"uncorrectable ECC error encountered|ECC_UNCORRECTABLE|ErrorECCUncorrectable"}},
       .title = "CUDA met an uncorrectable ECC error in the memory of {gpus}",
       .culprit = hardware,
       .confidence = certain,
       .advice = "Reset the GPU (nvidia-smi -r) or reboot. Then check its remapped rows with `nvidia-smi -q "
                 "-d ROW_REMAPPER`, and replace it if the error recurs.",
       .explains = "xid-remap xid-stopped xid-cleanup cuda-kernel-fault cuda-call-failed cuda-error "
                   "nccl-cuda-error nccl-failed nccl-peer-gone nccl-timeout nccl-stuck rank-failed"},
      {.id = "cuda-nvlink-error",
       .signs = {{"uncorrectable NVLink error|NVLINK_UNCORRECTABLE|ErrorNvlinkUncorrectable"}},
       .title = "CUDA met an uncorrectable NVLink error",
       .culprit = hardware,
       .advice = "Look in the kernel's log for the Xid or SXid, then reset the GPUs or reboot.",
       .explains = kAfterAnError},
      {.id = "cuda-peer-access",
       .signs = {{"Invalid access of peer GPU memory|CUDA_ERROR_CONTAINED|cudaErrorContained"}},
       .title = "An access to another GPU's memory over NVLink failed (error 226)",
       .evidence =
           "The rank that reports it is often only a witness: the peer died, or its GPU or link failed.",
       .advice = "Look for an earlier error in the other ranks, and for an Xid or SXid in the kernel's log.",
       .explains = kAfterAnError},
      {.id = "cuda-library-missing",
       .signs =
           {{"cannot open shared object",
             R"((?:ImportError|OSError|loading shared libraries|load library failed): )"
             R"((?P<key>lib(?:cu(?:d|blas|fft|rand|solver|sparse|pti)|nccl|nvidia|nvrtc|nvjit)[\w.-]*): cannot)",
             "warn"}},
       .title = "A program could not load {key}",
       .culprit = setup,
       .confidence = certain,
       .advice = "libcuda and libnvidia-* come with the driver, and reach a container only if it is given "
                 "GPUs. Install any other in that version, and check LD_LIBRARY_PATH.",
       .explains = kAfterAnError},
      {.id = "cuda-system-not-ready",
       .signs = {{"system not yet initialized|SYSTEM_NOT_READY|ErrorSystemNotReady"}},
       .title = "CUDA error 802: the NVLink fabric is not ready",
       .culprit = setup,
       .advice = "Check that Fabric Manager is installed, in exactly the driver's version, and running "
                 "(systemctl status nvidia-fabricmanager).",
       .explains = "cuda-no-device cuda-call-failed cuda-error nccl-cuda-error nccl-failed rank-failed "
                   "fabric-manager-failed",
       .lasts = true,
       .clues = "nvswitch-present fabric-manager-absent",
       .fixed_by = "fabric-manager-started"},
      {.id = "cuda-forward-compatibility",
       .signs = {{"forward compatibility was "
                  "attempted|COMPAT_NOT_SUPPORTED_ON_DEVICE|CompatNotSupportedOnDevice"}},
       .title = "CUDA error 804: a forward compatibility library is loaded on a GPU that cannot use it",
       .culprit = setup,
       .advice = "Take cuda-compat off the library path, or upgrade the host's driver. If the driver was "
                 "just upgraded, reboot.",
       .explains = kAfterAnError},
      {.id = "cuda-driver-too-old",
       .signs = {{"driver version is insufficient|INSUFFICIENT_DRIVER|ErrorInsufficientDriver|"
                  "driver on your system is too old|CALL_REQUIRES_NEWER_DRIVER|CallRequiresNewerDriver|"
                  "API call is not supported in the installed CUDA driver"},
                 {"unsatisfied condition: cuda>=", R"(cuda>=(?P<toolkit>\d+\.\d+))"}},
       .title = "The driver is too old for the program's CUDA version",
       .culprit = setup,
       .advice = "Upgrade the driver, or use a build of the program for an older CUDA. A container that was "
                 "given no GPU can get this error too.",
       .explains = kAfterAnError},
      {.id = "cuda-ptx-too-new",
       .signs =
           {{"compiled with an unsupported toolchain|UNSUPPORTED_PTX_VERSION|ErrorUnsupportedPtxVersion"},
            {"Unsupported .version"}},
       .title = "The program's PTX is newer than the driver can compile (error 222)",
       .culprit = setup,
       .confidence = certain,
       .advice = "Upgrade the driver, or build with a toolkit no newer than the driver, or build machine "
                 "code for this GPU (-gencode with its sm_ number).",
       .explains = kAfterAnError},
      {.id = "cuda-no-kernel-image",
       .signs = {{"no kernel image is available|NO_BINARY_FOR_GPU|ErrorNoKernelImageForDevice"},
                 {"is not compatible with the current PyTorch", R"((?P<architecture>sm_\d+)|PyTorch)"}},
       .title = "The program has no code for this GPU's architecture[ ({architecture*})]",
       .culprit = setup,
       .confidence = certain,
       .advice = "Use a build that covers the GPU's compute capability.",
       .explains = kAfterAnError},
      {.id = "cuda-out-of-memory",
       .signs = {{"CUDA out of memory", R"(out of memory(?:\. Tried to allocate (?P<size>[\d.]+ \w+))?)"},
                 {"CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|CUBLAS_STATUS_ALLOC_FAILED|"
                  "CUDNN_STATUS_ALLOC_FAILED"},
                 {"out of memory", R"((?:cuda|GPU_\d+_bfc)[^/]{0,40}out of memory)",
                  "pinned|HostAlloc|MallocHost"},
                 {"OOM when allocating tensor", "device:GPU"},
                 {"RESOURCE_EXHAUSTED: Out of memory", "while trying to allocate", "host"}},
       .title = "A program ran out of GPU memory[, asking for {size}]",
       .culprit = program,
       .evidence = "This is the GPU's own memory, not the host's RAM.",
       .advice =
           "Use a smaller batch or model, and check with nvidia-smi that no other process holds the memory.",
       .explains = kAfterAnError},
      {.id = "host-allocation-failed",
       .signs = {{"DefaultCPUAllocator: can't allocate|DefaultCPUAllocator: not enough|std::bad_alloc", "",
                  "cuda|rmm|thrust"},
                 {"out of memory", "cuda(?:HostAlloc|MallocHost)|pinned"},
                 {"killed due to the node running low on memory"}},
       .title = "A program could not get host memory",
       .culprit = program,
       .evidence = "This is the host's RAM, not GPU memory.",
       .advice = "Use less host memory, or raise the job's limits on memory and locked memory.",
       .explains = kAfterAnError},
      {.id = "cuda-after-fork",
       .signs = {{"Cannot re-initialize CUDA in forked"}},
       .title = "A forked process used CUDA, which its parent had already started",
       .culprit = program,
       .confidence = certain,
       .advice = "Start the workers with `spawn`, or fork before the first CUDA call.",
       .explains = kAfterAnError},
      {.id = "cuda-watchdog",
       .signs = {{"launch timed out and was terminated|LAUNCH_TIMEOUT|ErrorLaunchTimeout",
                  "launch timed out|cuda"}},
       .title = "A kernel outlasted the display's watchdog, and was stopped",
       .culprit = program,
       .advice = "Shorten the kernel, or run it on a GPU that drives no display. On Windows, raise TdrDelay.",
       .explains = kAfterAnError},
      {.id = "cuda-assertion",
       .signs = {{"device-side assert triggered|CUDA_ERROR_ASSERT|cudaErrorAssert"}},
       .title = "An assertion failed in a kernel",
       .culprit = program,
       .confidence = certain,
       .advice = "Read the assertion's text just before; an index out of range is the usual cause. "
                 "CUDA_LAUNCH_BLOCKING=1 makes the backtrace point at the right call.",
       .explains = kAfterAnError},
      {.id = "cuda-kernel-fault",
       .signs =
           {{"illegal memory access|illegal instruction was|misaligned address|unspecified launch failure|"
             "ERROR_ILLEGAL_|ErrorIllegal|ERROR_LAUNCH_FAILED|ErrorLaunchFailure",
             "(?P<error>illegal memory access|illegal instruction|(?:cuda|error).{0,20}misaligned address|"
             R"(unspecified launch failure|cuda_?error_?(?:illegal_?(?:address|instruction)|launch_?fail\w+)))"}},
       .title = "A kernel faulted: {error*}",
       .culprit = program,
       .advice = "Run the program under compute-sanitizer. If other programs fail on the same GPU, look for "
                 "Xids in the kernel's log.",
       .explains = kAfterAnError},
      {.id = "cuda-no-device",
       .signs = {{"no CUDA-capable device is detected|No CUDA GPUs are available|CUDA_ERROR_NO_DEVICE|"
                  "cudaErrorNoDevice|Found no NVIDIA driver|device(s) is/are busy or unavailable|"
                  "devices are busy or unavailable|CUDA unknown error - this may|"
                  "CUDA driver initialization failed|cuInit: CUDA_ERROR_UNKNOWN"}},
       .title = "CUDA found no GPU that it could use",
       .culprit = setup,
       .advice = "Check nvidia-smi, CUDA_VISIBLE_DEVICES, the GPU's compute mode, and that a container was "
                 "given the GPUs.",
       .explains = kAfterAnError},

      // CUDA_LOG_FILE gives a reason in prose, and then the code that the same thread's call returns.
      {.id = "cuda-log-reason",
       .signs = {{"][CUDA][E]", R"(\[(?P<thread>\w+)\]\[CUDA\]\[E\] (?P<reason>.*[^.]))",
                  R"(\] Returning \d)"}}},
      {.id = "cuda-routine-error",
       .signs =
           {{"] Returning ",
             R"(\[(?P<thread>\w+)\]\[CUDA\]\[E\] Returning (?P<number>201|500|600|704) \((?P<error>\w+)\) from )"
             R"((?P<key>cuCtxGet\w+|cuGetProc\w+|cu\w+Query|cu(?:Module|Library)Get\w+|cuCtxEnablePeerAccess))"}},
       .title = "{key} returned {number} ({error}), which is routine[: {reason*}]",
       .severity = Note::INFO,
       .evidence = "Libraries make this call to find something out, and handle the answer.",
       .takes = "cuda-log-reason"},
      {.id = "cuda-call-failed",
       .signs =
           {{"] Returning ",
             R"(\[(?P<thread>\w+)\]\[CUDA\]\[E\] Returning (?P<number>\d+) \((?P<error>\w+)\) from (?P<key>\w+))"}},
       .title = "{key} returned {number*} ({error*})[: {reason*}]",
       .culprit = program,
       .advice = "Mend the call's arguments, and check its return code.",
       .takes = "cuda-log-reason"},
      {.id = "cuda-error",
       .signs = {{"CUDA error: |CUDA runtime error|CUDA driver error",
                  R"(CUDA (?:runtime |driver )?error(?: \(\d+\) )?: (?P<error>[^"\\]*\w))",
                  "no error|success|driver shutting down"},
                 {"GPUassert: ", R"(GPUassert: (?P<error>[a-z -]*[a-z]) )", "no error|driver shutting down"},
                 {"CUBLAS_STATUS_|CUDNN_STATUS_", R"((?:error|fail).*(?P<error>CU(?:BLAS|DNN)_STATUS_\w+))",
                  "_SUCCESS|_NOT_SUPPORTED"},
                 {"cudaError", R"((?:failed: |code=\d+\()(?P<error>cudaError[a-z]+))",
                  "NotReady|Unloading|AlreadyEnabled"},
                 {"cudaGetDeviceCount returned", R"((?P<error>cudaGetDeviceCount returned [1-9]\d*))"}},
       .title = "A program reported a CUDA error: {error*}",
       .advice =
           "Run again with CUDA_LAUNCH_BLOCKING=1 to find the call, and look in the kernel's log for an Xid.",
       .explains = kAfterAnError},
  };
}

}  // namespace hindsight::logs
