#pragma once

// CUPTI's record families only grow at the end, so the oldest version that has the fields we need
// reads every later one. These are all in the headers of CUDA 12.0 and 13.0.

#include <cupti.h>

namespace hindsight::cupti {

using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
using Memset = CUpti_ActivityMemset4;
using Graph = CUpti_ActivityGraphTrace;
using Call = CUpti_ActivityAPI;
using Sync = CUpti_ActivitySynchronization;
using Device = CUpti_ActivityDevice4;
using Context = CUpti_ActivityContext;

// CUpti_ActivityOverhead3, which the headers have only from 12.4.
struct Overhead {
  CUpti_ActivityOverhead base;
  uint32_t correlation;
  uint32_t reserved;
  void* data;
};

}  // namespace hindsight::cupti
