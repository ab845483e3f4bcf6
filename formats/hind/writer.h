#pragma once

#include <cstdint>

#include "formats/file.h"
#include "formats/hind/segment_encoder.h"

namespace hindsight {

// Appends segments to a capture. Whatever has reached the file is readable at once.
class CaptureWriter {
 public:
  // What the next marker must say.
  struct Position {
    uint64_t file_id = 0;
    uint64_t segments = 0;
    uint64_t events = 0;
  };

  // These write the opening marker. The file must outlive the writer.
  explicit CaptureWriter(File& file, std::span<const hind::Fingerprint> made_from = {});
  CaptureWriter(File& file, const std::string& spool);

  // Continues a capture whose file ends with a whole segment.
  CaptureWriter(File& file, const Position& position) : file_(file), position_(position) {}

  void write(const Batch& batch) { write(encode_segment(batch)); }
  void write(EncodedSegment segment);

  // What readers show besides the segments if the file stops, unclosed, after the next segment or a later
  // one.
  void write_snapshot(EncodedSegment snapshot);

  // Writes the closing marker. Without it, readers report the capture as cut short.
  void close();

  uint64_t events_written() const { return position_.events; }

 private:
  void write_marker(hind::Marker marker);

  File& file_;
  Position position_;
};

}  // namespace hindsight
