#pragma once

#include <cstdio>

#include "analyzer/document.h"

namespace hindsight {

struct TextStyle {
  size_t width = 0;
  bool colour = false;
};

void render_text(const Document& document, TextStyle style, std::FILE* out);
void render_markdown(const Document& document, TextStyle style, std::FILE* out);
void render_json(const Document& document, std::FILE* out);

// Several sections become one table, whose first column says which section a row is from.
void render_csv(const Document& document, std::FILE* out);

}  // namespace hindsight
