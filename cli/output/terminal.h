#pragma once

#include <cstddef>

namespace hindsight {

// Whether it is a terminal that understands escape sequences.
bool is_terminal(int descriptor);

bool wants_colour(int descriptor);

// From COLUMNS, else from the terminal, else a width that suits a file.
size_t terminal_width(int descriptor);

}  // namespace hindsight
