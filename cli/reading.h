#pragma once

#include "analyzer/analysis.h"
#include "converters/inputs.h"

namespace hindsight {

// Opens the paths, and says which files in a folder are being passed over.
Inputs open_inputs(const std::vector<std::string>& paths);

// Reads with a progress bar. `inputs` must outlive the reader.
Reader reader_for(Inputs& inputs);

// The same, and warns of anything that was lost.
Reader warning_reader_for(Inputs& inputs);

}  // namespace hindsight
