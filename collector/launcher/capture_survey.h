#pragma once

#include <optional>

#include "formats/hind/marker.h"
#include "formats/hind/writer.h"

namespace hindsight::launcher {

// How far a recording got, going by its file.
struct CaptureSurvey {
  std::string spool;
  bool closed = false;
  uint64_t whole_bytes = 0;  // Up to the end of the last whole segment.
  CaptureWriter::Position position;
  std::optional<PlacedMarker> last_segment;
  std::optional<PlacedMarker> snapshot;  // The one in effect there.
  hind::Run run;                         // As the first segment has it.
  int64_t last_alive_ns = 0;             // No event in the file starts later, other than by a clock's error.
};

// Checks every segment. Throws Error unless the file begins as a capture that this version can continue.
CaptureSurvey survey_capture(const File& file);

// What the first segment says about the run. Empty if the file is no capture.
hind::Run run_in(const File& file);

}  // namespace hindsight::launcher
