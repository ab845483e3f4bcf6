#pragma once

#include <memory>

#include "formats/file.h"
#include "formats/hind/expansion_budget.h"
#include "formats/source.h"

namespace hindsight {

// Whether a file whose start is not recognisable has an intact marker in its first few megabytes.
bool is_capture_with_damaged_start(const File& file);

// Reads whatever is intact and reports the rest as gaps. The file must outlive the source.
// A capture that came out of another file shares that file's budget.
std::unique_ptr<Source> read_capture(const File& file, const Needs& needs,
                                     std::shared_ptr<ExpansionBudget> budget = nullptr);

}  // namespace hindsight
