#include "formats/hind/column_codec.h"

#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace hindsight {
namespace {

using google::protobuf::internal::WireFormatLite;

int64_t wrapping_difference(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) - static_cast<uint64_t>(right));
}

// The common factor of all values: 1000 for a source that counts in microseconds.
int64_t common_factor(std::span<const int64_t> values) {
  int64_t factor = 0;
  for (const int64_t value : values) {
    if (value == std::numeric_limits<int64_t>::min()) return 1;
    if (factor == 0 || value % factor != 0) factor = std::gcd(factor, value);
    if (factor == 1) break;
  }
  return std::max<int64_t>(factor, 1);
}

// Differences compress worse than values of the same width, so they must be clearly narrower.
bool differences_are_narrower(std::span<const int64_t> values) {
  size_t plain_bits = 0;
  size_t delta_bits = 0;
  int64_t previous = 0;
  for (const int64_t value : values) {
    plain_bits += std::bit_width(WireFormatLite::ZigZagEncode64(value));
    delta_bits += std::bit_width(WireFormatLite::ZigZagEncode64(wrapping_difference(value, previous)));
    previous = value;
  }
  return 3 * delta_bits < 2 * plain_bits;
}

}  // namespace

template <class T>
void encode_column(const Column<T>& column, std::span<const uint32_t> rows, hind::Column& into) {
  const auto value_at = [&](uint32_t row) { return column[row]; };
  if constexpr (std::is_floating_point_v<T>) {
    into.mutable_readings()->Resize(static_cast<int>(rows.size()), 0);
    std::ranges::transform(rows, into.mutable_readings()->begin(), value_at);
  } else {
    into.mutable_values()->Resize(static_cast<int>(rows.size()), 0);
    const std::span<int64_t> values(into.mutable_values()->mutable_data(), rows.size());
    std::ranges::transform(rows, values.begin(), value_at);
    if (const int64_t scale = common_factor(values); scale > 1) {
      into.set_scale(scale);
      for (int64_t& value : values) value /= scale;
    }
    if (differences_are_narrower(values)) {
      into.set_delta(true);
      std::adjacent_difference(values.begin(), values.end(), values.begin(), wrapping_difference);
    }
  }
}

template <class T>
void decode_column(const hind::Column& message, Column<T>& into) {
  if constexpr (std::is_floating_point_v<T>) {
    into.stored.assign(message.readings().begin(), message.readings().end());
  } else {
    into.stored.assign(message.values().begin(), message.values().end());
    using Unsigned = std::make_unsigned_t<T>;
    if (message.delta()) {
      Unsigned sum = 0;
      for (T& value : into.stored) value = static_cast<T>(sum += static_cast<Unsigned>(value));
    }
    if (const auto scale = static_cast<Unsigned>(message.scale()); scale != 1) {
      for (T& value : into.stored) value = static_cast<T>(static_cast<Unsigned>(value) * scale);
    }
  }
}

template void encode_column(const Column<Id>&, std::span<const uint32_t>, hind::Column&);
template void encode_column(const Column<int64_t>&, std::span<const uint32_t>, hind::Column&);
template void encode_column(const Column<double>&, std::span<const uint32_t>, hind::Column&);
template void decode_column(const hind::Column&, Column<Id>&);
template void decode_column(const hind::Column&, Column<int64_t>&);
template void decode_column(const hind::Column&, Column<double>&);

}  // namespace hindsight
