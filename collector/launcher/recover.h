#pragma once

#include <string>

namespace hindsight::launcher {

// Finishes the capture of a recording whose launcher was killed, and gives an account of that for the
// user. It can itself be killed and run again. Throws Error if the recording is still going on.
std::string recover(const std::string& capture);

}  // namespace hindsight::launcher
