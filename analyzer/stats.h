#pragma once

#include <span>
#include <string_view>

#include "analyzer/document.h"
#include "analyzer/summary.h"

namespace hindsight {

// A table of `hindsight stats`.
struct StatsTable {
  std::string_view key;
  std::string_view title;
  std::vector<Kind> kinds;
};

std::span<const StatsTable> stats_tables();

// Throws Error if there is no such table.
const StatsTable& stats_table(std::string_view key);

// The table refers to `summary`, which must outlive it.
Table summary_table(const StatsTable& table, const Summary& summary, Grouping grouping);

}  // namespace hindsight
