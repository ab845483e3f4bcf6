#pragma once

#include <cstddef>

namespace hindsight {

// Whether it is a terminal that understands escape sequences.
bool is_terminal(int descriptor);

bool wants_colour(int descriptor);

// From COLUMNS, or else from the terminal.
size_t terminal_width(int descriptor, size_t for_a_file = 120);

}  // namespace hindsight
