#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace hindsight {

// Differs after each start of the machine. Zeros if unknown.
inline std::array<char, 40> boot_id() {
  std::array<char, 40> id{};
  const int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return id;
  if (read(descriptor, id.data(), id.size()) < 0) id = {};
  close(descriptor);
  return id;
}

}  // namespace hindsight
