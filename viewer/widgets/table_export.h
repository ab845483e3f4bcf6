#pragma once

// A table as text, for the clipboard or a file.

#include "analyzer/document.h"

namespace hindsight::viewer {

std::string column_label(const Heading& heading);

// Its cells, with tabs between them.
std::string row_text(const Table& table, size_t row, const std::vector<size_t>& columns);

// These go on in the background, so the table must own what it refers to.
void copy_rows(const Table& shown, const std::vector<size_t>& columns);
void export_rows(const Table& shown);

}  // namespace hindsight::viewer
