#pragma once

#include <sys/utsname.h>

namespace hindsight {

inline utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace hindsight
