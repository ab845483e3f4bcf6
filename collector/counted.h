#pragma once

#include <cstdint>
#include <string>

namespace hindsight::collector {

// "1 gap", "2 gaps".
inline std::string counted(uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace hindsight::collector
