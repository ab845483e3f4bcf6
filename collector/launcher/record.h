#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "formats/capture.pb.h"

namespace hindsight::launcher {

struct RecordOptions {
  std::vector<std::string> command;
  std::string output;
  bool force = false;
  bool whole_graphs = false;
  std::chrono::nanoseconds telemetry_period = std::chrono::seconds(1);  // Zero turns telemetry off.
};

// Runs the command to its end while writing the capture. Throws Error if it cannot begin.
hind::Ending record(const RecordOptions& options);

}  // namespace hindsight::launcher
