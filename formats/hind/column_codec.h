#pragma once

#include <cstdint>
#include <span>

#include "formats/events.h"

namespace hindsight {

// Stores the given rows, in that order, in whichever coding is shorter. `T` is Id, int64_t or double.
template <class T>
void encode_column(const Column<T>& column, std::span<const uint32_t> rows, hind::Column& into);

template <class T>
void decode_column(const hind::Column& message, Column<T>& into);

}  // namespace hindsight
