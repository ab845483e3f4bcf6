#pragma once

#include <string>
#include <vector>

#include "analyzer/report.h"

namespace hindsight::viewer {

// One GPU's time, in parts that add up to its span.
struct Bar {
  struct Part {
    std::string label;
    int64_t time = 0;
    size_t colour = 0;
    bool idle = false;
  };

  std::string label;
  int64_t span = 0;
  std::vector<Part> parts;
};

// From the same tables as the report's text.
std::vector<Bar> bars_of(Report& report);

void draw_bars(const std::vector<Bar>& bars);

}  // namespace hindsight::viewer
