#pragma once

// Small operations on a log's text.

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/ascii.h"
#include "formats/machine_text.h"

namespace hindsight::logs {

// Removes the first line from `text`, and returns it without its ending.
std::string_view take_line(std::string_view& text);

using machine::trimmed;

int64_t count_newlines(std::string_view text);

// Whether these first bytes of a file are text. A run of zeros is allowed, since a crash leaves one in a log.
bool is_text(std::string_view head);

// Drops colour codes, zeros, and the \r of \r\n, and makes no-break spaces plain.
void remove_controls(std::string& text);

}  // namespace hindsight::logs
