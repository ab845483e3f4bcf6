#include "formats/hind/marker.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "formats/hash.h"

namespace hindsight {
namespace {

static_assert(std::endian::native == std::endian::little, "markers are copied to and from memory");

constexpr std::string_view kMagic = "\x5C\x2A\x4D\x18";  // zstd's skippable frame 0x184D2A5C
constexpr std::string_view kSignature = "\x89HIND\r\n\x1A";
constexpr size_t kSizeAt = 4;
constexpr size_t kSignatureAt = 8;
constexpr size_t kChecksumAt = 16;
constexpr size_t kBodyAt = 24;
constexpr size_t kLargestBody = size_t{64} << 10;
constexpr size_t kSearchBytes = size_t{1} << 20;

template <class Integer>
std::string bytes_of(Integer value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Integer>
Integer integer_at(std::string_view bytes, size_t offset) {
  Integer value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

}  // namespace

std::string encode_marker(const hind::Marker& marker) {
  const std::string body = marker.SerializeAsString();
  std::string frame(kMagic);
  frame += bytes_of(static_cast<uint32_t>(kBodyAt - kSignatureAt + body.size()));
  frame += kSignature;
  frame += bytes_of(hash_bytes(body));
  return frame + body;
}

bool begins_like_marker(std::string_view bytes) {
  return !bytes.empty() && kMagic.starts_with(bytes.substr(0, kMagic.size())) &&
         kSignature.starts_with(bytes.substr(std::min(kSignatureAt, bytes.size()), kSignature.size()));
}

std::optional<PlacedMarker> read_marker(const File& file, uint64_t offset) {
  const std::string head = file.read_at(offset, kBodyAt);
  if (head.size() < kBodyAt || !begins_like_marker(head)) return std::nullopt;
  const size_t frame_bytes = kSignatureAt + integer_at<uint32_t>(head, kSizeAt);
  if (frame_bytes < kBodyAt || frame_bytes > kBodyAt + kLargestBody) return std::nullopt;

  const std::string body = file.read_at(offset + kBodyAt, frame_bytes - kBodyAt);
  PlacedMarker placed{.begin = offset, .end = offset + frame_bytes};
  if (kBodyAt + body.size() != frame_bytes || hash_bytes(body) != integer_at<uint64_t>(head, kChecksumAt) ||
      !placed.marker.ParseFromString(body)) {
    return std::nullopt;
  }
  return placed;
}

std::optional<PlacedMarker> find_marker(const File& file, uint64_t from, uint64_t until) {
  // Windows grow, so that a nearby marker is cheap to find.
  for (size_t step = 4096; from < until; from += step, step = std::min(2 * step, kSearchBytes)) {
    const std::string window = file.read_at(from + kSignatureAt, step + kSignature.size() - 1);
    for (size_t at = window.find(kSignature); at != std::string::npos && from + at < until;
         at = window.find(kSignature, at + 1)) {
      if (auto placed = read_marker(file, from + at)) return placed;
    }
  }
  return std::nullopt;
}

uint64_t stored_bytes(const hind::Part& part) {
  return std::accumulate(part.frame_bytes().begin(), part.frame_bytes().end(), uint64_t{0});
}

}  // namespace hindsight
