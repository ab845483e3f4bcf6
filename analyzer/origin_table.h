#pragma once

#include "analyzer/document.h"
#include "analyzer/origins.h"

namespace hindsight {

Cell rank_of(const Origin& origin);

// What was run, where and when, and how it ended. The table refers to `origins`, which must outlive it.
Table origin_table(const std::vector<Origin>& origins);

}  // namespace hindsight
