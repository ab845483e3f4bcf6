#pragma once

#include "formats/file.h"
#include "formats/hind/expansion_budget.h"
#include "formats/hind/marker.h"
#include "formats/source.h"

namespace hindsight {

// Fills an empty batch with the intact parts of a segment, and a gap for each part that is not.
// Every part is checksummed, but only the needed columns are decompressed. Threads may decode at once.
void decode_segment(const File& file, const PlacedMarker& segment, const Needs& needs, Batch& into,
                    uint64_t file_end = UINT64_MAX, ExpansionBudget* budget = nullptr);

}  // namespace hindsight
