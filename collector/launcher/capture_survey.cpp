#include "collector/launcher/capture_survey.h"

#include <utility>

#include "formats/error.h"
#include "formats/facts.h"
#include "formats/hash.h"
#include "formats/hind/segment_decoder.h"

namespace hindsight::launcher {
namespace {

uint64_t end_of_parts(const PlacedMarker& placed) {
  uint64_t end = placed.end;
  for (const hind::Part& part : placed.marker.part()) end += stored_bytes(part);
  return end;
}

// After a power cut a file can have its full length without all its contents.
bool is_whole(const File& file, const PlacedMarker& placed) {
  if (end_of_parts(placed) > file.size()) return false;
  uint64_t offset = placed.end;
  for (const hind::Part& part : placed.marker.part()) {
    if (hash_bytes(file.read_at(offset, stored_bytes(part))) != part.checksum()) return false;
    offset += stored_bytes(part);
  }
  return true;
}

hind::Facts facts_of(const File& file, const PlacedMarker& segment) {
  Batch batch;
  decode_segment(file, segment, Needs(), batch);
  return std::move(batch.facts);
}

void step_past_segment(const File& file, const PlacedMarker& placed, CaptureSurvey& survey) {
  const hind::Facts facts = facts_of(file, placed);
  if (!survey.last_segment) survey.run = facts.run();
  for (const hind::ClockSample& sample : facts.clock_sample())
    survey.last_alive_ns = std::max(survey.last_alive_ns, sample.origin_ns());
  survey.position.segments = placed.marker.segments_before() + 1;
  survey.position.events = placed.marker.events_before();
  for (const hind::Part& part : placed.marker.part()) {
    survey.position.events += part.rows();
    survey.last_alive_ns = std::max(survey.last_alive_ns, part.last_ns());
  }
  survey.whole_bytes = end_of_parts(placed);
  survey.last_segment = placed;
}

}  // namespace

CaptureSurvey survey_capture(const File& file) {
  std::optional<PlacedMarker> placed = read_marker(file, 0);
  if (!placed || placed->marker.role() != hind::Marker::OPENING)
    throw Error(file.name(),
                "does not begin as a capture does. `hindsight convert` keeps whatever can be read.");
  if (placed->marker.major_version() != kMajorVersion)
    throw Error(file.name(), "is in another version of the format. Use the Hindsight that recorded it.");

  CaptureSurvey survey;
  std::optional<PlacedMarker> next_snapshot;
  for (uint64_t from = 0; (placed = find_marker(file, from, file.size()));) {
    const hind::Marker& marker = placed->marker;
    const bool whole = is_whole(file, *placed);
    from = whole ? end_of_parts(*placed) : placed->end;
    if (marker.role() == hind::Marker::OPENING) {
      survey = {.spool = marker.spool(), .whole_bytes = from, .position = {marker.file_id()}};
      next_snapshot.reset();
    } else if (marker.file_id() != survey.position.file_id || !whole) {
      continue;
    } else if (marker.role() == hind::Marker::CLOSING) {
      survey.closed = true;
    } else if (marker.role() == hind::Marker::SNAPSHOT) {
      next_snapshot = placed;
    } else {
      step_past_segment(file, *placed, survey);
      if (next_snapshot) survey.snapshot = std::exchange(next_snapshot, std::nullopt);
    }
  }
  return survey;
}

hind::Run run_in(const File& file) {
  std::optional<PlacedMarker> placed = read_marker(file, 0);
  while (placed && placed->marker.role() != hind::Marker::SEGMENT)
    placed = read_marker(file, end_of_parts(*placed));
  return placed ? facts_of(file, *placed).run() : hind::Run();
}

}  // namespace hindsight::launcher
