#pragma once

#include <cstddef>

namespace hindsight {

// A reader treats anything larger as damage, so that a small file cannot ask for unbounded memory.
inline constexpr size_t kLargestChunkBytes = size_t{256} << 20;
inline constexpr size_t kLargestSegmentBytes = size_t{1} << 30;
inline constexpr size_t kMostRowsInTable = size_t{1} << 22;

}  // namespace hindsight
