#pragma once

#include <algorithm>
#include <string_view>

#include "formats/ascii.h"
#include "formats/cuda_names.h"

namespace hindsight {

// A hind::Memory from a name such as "Device Static" or "device_static", or else kMissing.
inline int64_t memory_named(std::string_view name) {
  const auto plain = [](char c) { return c == '_' ? ' ' : to_lower(c); };
  for (int64_t memory = hind::PAGEABLE; memory <= hind::Memory_MAX; ++memory) {
    if (std::ranges::equal(name, memory_name(memory), {}, plain, plain)) return memory;
  }
  return kMissing;
}

}  // namespace hindsight
