#pragma once

#include <map>
#include <string>

#include "analyzer/document.h"

namespace hindsight {

// The settings that say most about a GPU machine come first, with plain labels.
Record environment_record(const std::map<std::string, std::string>& environment);

}  // namespace hindsight
