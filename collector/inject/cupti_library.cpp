#include "collector/inject/cupti_library.h"

#include <dlfcn.h>

#include <sstream>

#include "collector/cupti_sonames.h"
#include "collector/inject/cupti_tracing.h"

namespace hindsight::inject {
namespace {

using spool::CuptiProblem;

void* open_cupti() {
  if (const char* chosen = std::getenv(spool::kCuptiVariable); chosen != nullptr && *chosen != '\0') {
    if (void* handle = dlopen(chosen, RTLD_LAZY)) return handle;
    throw CuptiFailure(CuptiProblem::kNotFound, dlerror());
  }
  // Loading another path would put a second CUPTI in the process.
  for (const CuptiSoname& soname : kCuptiSonames) {
    if (void* handle = dlopen(soname.name, RTLD_LAZY | RTLD_NOLOAD)) return handle;
  }
  const char* listed = std::getenv(spool::kCuptiCandidatesVariable);
  std::istringstream candidates(listed == nullptr ? "" : listed);
  for (std::string path; std::getline(candidates, path, ':');) {
    if (void* handle = dlopen(path.c_str(), RTLD_LAZY)) return handle;
  }
  throw CuptiFailure(CuptiProblem::kNotFound, "no libcupti.so that suits the driver is in the usual places");
}

}  // namespace

CuptiLibrary::CuptiLibrary() : handle_(open_cupti()), path_(path_of_library(handle_)) {}

void* CuptiLibrary::symbol(const char* name) const {
  if (void* address = dlsym(handle_, name)) return address;
  throw CuptiFailure(CuptiProblem::kNotFound, path_ + " has no " + name);
}

std::string CuptiLibrary::describe(CUptiResult result) const {
  const char* text = nullptr;
  cuptiGetResultString(result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

const char* CuptiLibrary::call_name(uint32_t kind, uint32_t id) const {
  const char* name = nullptr;
  return cuptiGetCallbackName(domain_of_calls(kind), id, &name) == CUPTI_SUCCESS ? name : nullptr;
}

// Wherever the parser looks for a second record in this buffer, it finds one.
size_t CuptiLibrary::measure_record(CUpti_ActivityKind kind) const {
  alignas(spool::kWordBytes) std::array<CUpti_ActivityKind, 1024> kinds;
  kinds.fill(kind);
  auto* buffer = reinterpret_cast<uint8_t*>(kinds.data());
  CUpti_Activity* record = nullptr;
  for (int step = 0; step < 2; ++step) {
    if (cuptiActivityGetNextRecord(buffer, sizeof kinds, &record) != CUPTI_SUCCESS) return 0;
  }
  return reinterpret_cast<uint8_t*>(record) - buffer;
}

}  // namespace hindsight::inject
