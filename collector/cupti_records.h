#pragma once

// CUPTI's record families only grow at the end, so the oldest version that has the fields we need
// reads every later one. These are all in the headers of CUDA 12.0 and 13.0.

#include <cupti.h>

#include <cstddef>

namespace hindsight::cupti {

using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
using Memset = CUpti_ActivityMemset4;
using Graph = CUpti_ActivityGraphTrace;
using Call = CUpti_ActivityAPI;
using Sync = CUpti_ActivitySynchronization;
using Memory = CUpti_ActivityMemory3;
using Migration = CUpti_ActivityUnifiedMemoryCounter2;
using EventRecord = CUpti_ActivityCudaEvent;
using Device = CUpti_ActivityDevice4;
using Context = CUpti_ActivityContext;

// CUpti_ActivityOverhead3, which the headers have only from 12.4.
struct Overhead {
  CUpti_ActivityOverhead base;
  uint32_t correlation;
  uint32_t reserved;
  void* data;
};

// CUpti_ActivityJit2, which the headers have only from 12.2.
struct Jit {
  CUpti_ActivityJit base;
  uint32_t pid;
  uint32_t tid;
};

constexpr bool is_call(uint32_t kind) {
  return kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER;
}

constexpr bool is_gpu_work(uint32_t kind) {
  return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
         kind == CUPTI_ACTIVITY_KIND_MEMCPY2 || kind == CUPTI_ACTIVITY_KIND_MEMSET ||
         kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
}

// Where a record holds the address of its name. 0 if it has none.
constexpr size_t name_offset(uint32_t kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return offsetof(Kernel, name);
  return kind == CUPTI_ACTIVITY_KIND_DEVICE ? offsetof(Device, name) : 0;
}

}  // namespace hindsight::cupti
