#pragma once

#include "analyzer/diff/diff.h"
#include "analyzer/diff/side.h"

namespace hindsight {

// Sets the ratio, verdict and reasons of a diff whose tables are filled.
void judge(const Side& before, const Side& after, Diff& diff);

}  // namespace hindsight
