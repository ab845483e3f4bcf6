#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hindsight::doctor {

// What a program's first bytes say about it.
struct Executable {
  enum class Kind { kUnreadable, kUnknown, kScript, kElf };

  Kind kind = Kind::kUnreadable;
  std::vector<std::string> interpreter;  // A script's, with its arguments.
  std::string architecture;
  bool is_64_bit = false;
  bool is_native = false;             // Of this program's architecture.
  std::optional<std::string> loader;  // Empty if statically linked. Read only if native.
};

Executable read_executable(const std::filesystem::path& path);

std::string native_architecture();

}  // namespace hindsight::doctor
