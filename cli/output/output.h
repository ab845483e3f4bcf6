#pragma once

#include <optional>
#include <string>

#include "analyzer/document.h"
#include "cli/command.h"

namespace hindsight {

struct OutputOptions {
  std::string format = "text";
  std::optional<size_t> top;
  bool wide = false;
};

void declare_output_options(Command& command, OutputOptions& options);

// Writes to standard output. Throws Error if that fails.
void print(Document document, const OutputOptions& options);

}  // namespace hindsight
