#pragma once

#include <cstdint>
#include <span>

#include "formats/events.h"

namespace hindsight {

// Stores the given rows, in that order, in whichever coding is shorter. `T` is Id, int64_t or double.
template <class T>
void encode_column(const Column<T>& column, std::span<const uint32_t> rows, hind::Column& into);

// Takes a serialised hind::Column. False if it is malformed or has more than `most_rows`.
template <class T>
bool decode_column(std::string_view serialized, size_t most_rows, Column<T>& into);

}  // namespace hindsight
