#pragma once

#include <string_view>

#include "converters/importers/logs/stamp.h"
#include "formats/source.h"

namespace hindsight::logs {

// A run of lines with the same whereabouts. docs/format.md says what the rows made from it hold.
struct Passage {
  std::string_view text;  // After remove_controls.
  int64_t first_line = 1;
  std::string_view member;
  std::string_view section;
  std::string_view source;
  std::string_view host;  // For lines that name none.
  std::string_view boot;  // "0" for the boot at capture, "-1" for the one before, or empty if unknown.
  bool is_inner = false;  // It neither begins nor ends its log.
};

// Adds a LOG row for each line that is not blank and that `needs` picks, with secrets masked.
void add_lines(const Passage& passage, const TimeDefaults& defaults, const Needs& needs, Batch& batch);

}  // namespace hindsight::logs
