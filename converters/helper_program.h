#pragma once

// Runs a program of the user's that turns an input into something readable.

#include <string>
#include <vector>

namespace hindsight {

struct HelperResult {
  std::string failure;  // Such as "exited with status 1". Empty if it succeeded.
  std::string last_output;
};

// Runs it to its end with no shell and no input. `folder`, an absolute path, is its working and temporary
// folder. For one thread at a time.
HelperResult run_helper_program(std::vector<std::string> command, const std::string& folder);

// Kills it and its children, as this process is about to end. Safe in a signal handler.
void stop_helper_program();

}  // namespace hindsight
