#pragma once

// Markers are the skippable frames that a reader finds its way by. See docs/format.md.

#include <cstdint>
#include <optional>
#include <string>

#include "formats/capture.pb.h"
#include "formats/file.h"

namespace hindsight {

inline constexpr uint32_t kMajorVersion = 1;
inline constexpr uint32_t kMinorVersion = 0;

struct PlacedMarker {
  hind::Marker marker;
  uint64_t begin = 0;
  uint64_t end = 0;
};

std::string encode_marker(const hind::Marker& marker);

// The intact marker that begins exactly at `offset`, if there is one.
std::optional<PlacedMarker> read_marker(const File& file, uint64_t offset);

// The first intact marker that begins in [from, until).
std::optional<PlacedMarker> find_marker(const File& file, uint64_t from, uint64_t until);

// Whether these bytes begin as a marker does. They may stop anywhere.
bool begins_like_marker(std::string_view bytes);

uint64_t stored_bytes(const hind::Part& part);

}  // namespace hindsight
