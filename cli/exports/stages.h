#pragma once

// What can stand between the inputs and an exporter. Each wraps a reader in another.

#include "analyzer/analysis.h"
#include "cli/filter_options.h"
#include "converters/redaction/redacting_sink.h"

namespace hindsight {

// With a time range, it reads once now to find where each recording starts.
Reader selecting(const Reader& read, const FilterOptions& options);

// Reads once now, to learn what to replace. Without a key file, the user's own is used.
// `tally` follows the readings, and must outlive the reader.
Reader redacting(const Reader& read, bool names_too, const std::string& key_file, redaction::Tally& tally);

}  // namespace hindsight
