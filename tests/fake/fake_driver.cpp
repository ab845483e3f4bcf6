// A libcuda.so.1 that does nothing but load the injected library, as the real one does.

#include "tests/fake/fake_driver.h"

#include <dlfcn.h>

#include <cstdlib>

const FakeTracer*& fake_tracer() {
  static const FakeTracer* tracer = nullptr;
  return tracer;
}

CUresult cuDriverGetVersion(int* version) {
  const char* chosen = std::getenv("FAKE_DRIVER_VERSION");
  *version = chosen == nullptr ? 13000 : std::atoi(chosen);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path == nullptr ? nullptr : dlopen(path, RTLD_NOW);
  if (library != nullptr) reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
  return CUDA_SUCCESS;
}
