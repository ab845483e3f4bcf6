#pragma once

#include <sys/auxv.h>

#include <filesystem>

namespace hindsight::launcher {

// Where the injected library belongs. It may be missing.
inline std::filesystem::path injected_library() {
  std::error_code no_proc;
  auto program = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  if (no_proc) program = std::filesystem::canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  return program.parent_path().parent_path() / "lib" / HINDSIGHT_INJECTED_LIBRARY;
}

}  // namespace hindsight::launcher
