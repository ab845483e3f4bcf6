#pragma once

#include <cstdint>

#include "formats/file.h"
#include "formats/hind/segment_encoder.h"

namespace hindsight {

// Appends segments to a capture. Whatever has reached the file is readable at once.
class CaptureWriter {
 public:
  // Writes the opening marker. The file must outlive the writer.
  explicit CaptureWriter(File& file, std::span<const hind::Fingerprint> made_from = {});

  void write(const Batch& batch) { write(encode_segment(batch)); }
  void write(EncodedSegment segment);

  // Writes the closing marker. Without it, readers report the capture as cut short.
  void close();

  uint64_t events_written() const { return events_; }

 private:
  void write_marker(hind::Marker marker);

  File& file_;
  uint64_t file_id_;
  uint64_t segments_ = 0;
  uint64_t events_ = 0;
};

}  // namespace hindsight
