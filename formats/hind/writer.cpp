#include "formats/hind/writer.h"

#include <random>

#include "formats/hind/marker.h"

namespace hindsight {
namespace {

uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

hind::Marker marker_with_role(hind::Marker::Role role) {
  hind::Marker marker;
  marker.set_role(role);
  return marker;
}

}  // namespace

CaptureWriter::CaptureWriter(File& file, std::span<const hind::Fingerprint> made_from)
    : file_(file), file_id_(random_id()) {
  constexpr size_t kMostThatFitAMarker = 2500;
  hind::Marker opening = marker_with_role(hind::Marker::OPENING);
  opening.mutable_made_from()->Assign(made_from.begin(),
                                      made_from.begin() + std::min(made_from.size(), kMostThatFitAMarker));
  write_marker(std::move(opening));
}

void CaptureWriter::write(EncodedSegment segment) {
  uint64_t events = 0;
  for (const hind::Part& part : segment.marker.part()) events += part.rows();
  write_marker(std::move(segment.marker));
  file_.write(segment.frames);
  ++segments_;
  events_ += events;
}

void CaptureWriter::close() { write_marker(marker_with_role(hind::Marker::CLOSING)); }

void CaptureWriter::write_marker(hind::Marker marker) {
  marker.set_major_version(kMajorVersion);
  marker.set_minor_version(kMinorVersion);
  marker.set_file_id(file_id_);
  marker.set_segments_before(segments_);
  marker.set_events_before(events_);
  file_.write(encode_marker(marker));
}

}  // namespace hindsight
