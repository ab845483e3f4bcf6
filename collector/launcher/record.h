#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "collector/counters/request.h"
#include "collector/launcher/capture_output.h"
#include "collector/launcher/child.h"
#include "collector/launcher/window.h"

namespace hindsight::launcher {

struct RecordOptions {
  std::vector<std::string> command;  // Empty to record only the machine.
  std::string output;
  std::string spool_parent;  // Chosen if empty.
  std::vector<std::pair<std::string, std::string>> labels;
  WindowOptions window;
  KeepLast keep;
  counters::Request counters;
  std::vector<std::string> superseded;  // Files to remove once the program has started.
  bool force = false;
  bool whole_graphs = false;
  bool no_output = false;
  bool wait_for_children = false;
  std::chrono::nanoseconds telemetry_period = std::chrono::seconds(1);  // Zero turns telemetry off.
};

// Runs the command to its end while writing the capture. Throws Error if it cannot begin.
hind::Ending record(const RecordOptions& options, HeldSignals& signals);

}  // namespace hindsight::launcher
