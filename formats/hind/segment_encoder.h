#pragma once

#include <string>

#include "formats/batch.h"

namespace hindsight {

// A batch as compressed frames. The writer completes the marker with the segment's place in the file.
struct EncodedSegment {
  hind::Marker marker;
  std::string frames;
};

// Threads may encode at the same time.
EncodedSegment encode_segment(const Batch& batch);

}  // namespace hindsight
