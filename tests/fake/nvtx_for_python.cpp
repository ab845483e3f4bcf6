// NVTX is headers only, so Python's ctypes needs a library to call it through.

#include <nvtx3/nvToolsExt.h>

extern "C" void push(const char* name) { nvtxRangePushA(name); }
extern "C" void pop() { nvtxRangePop(); }
