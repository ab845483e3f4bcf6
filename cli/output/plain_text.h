#pragma once

// Text from a capture can be any bytes. These make it safe to show, and fit it into columns.

#include <string>
#include <string_view>
#include <vector>

namespace hindsight {

// Valid UTF-8, with each invalid byte spelt \xNN.
std::string valid_utf8(std::string_view text);

// The same, and characters that would control a terminal are spelt out too.
std::string printable(std::string_view text);

// The rest take printable text, and measure in terminal columns.
size_t width_of(std::string_view text);
std::string cut_end(std::string_view text, size_t width);
std::string cut_middle(std::string_view text, size_t width);
std::vector<std::string> wrap(std::string_view text, size_t width);

}  // namespace hindsight
