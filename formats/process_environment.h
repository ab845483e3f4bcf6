#pragma once

#include <cstdlib>
#include <string>

namespace hindsight {

// One of this process's environment variables.
inline std::string environment_value(const char* name, const std::string& if_unset = "") {
  const char* value = std::getenv(name);
  return value == nullptr ? if_unset : value;
}

}  // namespace hindsight
