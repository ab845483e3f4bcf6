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
    : file_(file), position_{random_id()} {
  constexpr size_t kMostThatFitAMarker = 2500;
  hind::Marker opening = marker_with_role(hind::Marker::OPENING);
  opening.mutable_made_from()->Assign(made_from.begin(),
                                      made_from.begin() + std::min(made_from.size(), kMostThatFitAMarker));
  write_marker(std::move(opening));
}

CaptureWriter::CaptureWriter(File& file, const std::string& spool) : file_(file), position_{random_id()} {
  hind::Marker opening = marker_with_role(hind::Marker::OPENING);
  opening.set_spool(spool);
  write_marker(std::move(opening));
}

void CaptureWriter::write(EncodedSegment segment) {
  uint64_t events = 0;
  for (const hind::Part& part : segment.marker.part()) events += part.rows();
  write_marker(std::move(segment.marker));
  file_.write(segment.frames);
  ++position_.segments;
  position_.events += events;
}

void CaptureWriter::write_snapshot(EncodedSegment snapshot) {
  snapshot.marker.set_role(hind::Marker::SNAPSHOT);
  write_marker(std::move(snapshot.marker));
  file_.write(snapshot.frames);
}

void CaptureWriter::close() { write_marker(marker_with_role(hind::Marker::CLOSING)); }

void CaptureWriter::write_marker(hind::Marker marker) {
  marker.set_major_version(kMajorVersion);
  marker.set_minor_version(kMinorVersion);
  marker.set_file_id(position_.file_id);
  marker.set_segments_before(position_.segments);
  marker.set_events_before(position_.events);
  file_.write(encode_marker(marker));
}

}  // namespace hindsight
