#pragma once

#include <cstdint>
#include <string_view>

namespace hindsight {

// XXH3-64. Captures store these, so the algorithm is part of the format.
uint64_t hash_bytes(std::string_view bytes) noexcept;

}  // namespace hindsight
