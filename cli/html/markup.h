#pragma once

// The only ways in which text from an input enters a page.

#include <string>
#include <string_view>

#include "cli/output/cells.h"

namespace hindsight::html {

inline constexpr size_t kLongestText = 2000;

// Any bytes as inert text, for an element or a quoted attribute. A cut says how much it left out.
std::string text(std::string_view bytes, size_t most_bytes = kLongestText);

// The same, with what is in backticks set as code if it has this start. A cited log line keeps its own.
std::string sentence(std::string_view bytes, std::string_view start = "`");

// What the terminal shows for a cell, as inert text.
std::string text_of(const Cell& cell, Unit unit);

// A class that colours a word of judgement, such as "error" or "improved". Empty for other words.
std::string_view tone_class(std::string_view word);

// A fraction as a CSS length.
std::string percent(double fraction);

}  // namespace hindsight::html
