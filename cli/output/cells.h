#pragma once

// Finds figures in a document, for the page and the viewer to draw.

#include <array>
#include <optional>

#include "analyzer/document.h"

namespace hindsight {

// By the key of a column or entry. Unknown if there is none.
Cell cell_at(const Table& table, size_t row, std::string_view key);
Cell cell_at(const Record& record, std::string_view key);

std::optional<double> number_in(const Cell& cell);

// Empty unless the cell is text.
std::string string_in(const Cell& cell);

enum class Tone { plain, bad, doubt, good };

// Of a word of judgement, such as "error" or "improved".
Tone tone_of(std::string_view word);

// Bars of GPU time are drawn from the report's tables `breakdown` and `idle`, for this many GPUs.
inline constexpr size_t kMostBars = 16;

struct BarPart {
  std::string key;
  std::string label;
};

// The columns of `breakdown` that add up to a GPU's span, with `idle_ns`.
std::array<BarPart, 3> work_parts();

// The columns of `idle` that add up to `idle_ns`.
std::vector<BarPart> idle_parts(const Table& idle);

}  // namespace hindsight
