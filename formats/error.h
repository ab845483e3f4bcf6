#pragma once

#include <stdexcept>
#include <string>

namespace hindsight {

// A problem that stops a command. The message is for the user: the file, the cause, the next step.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(const std::string& path, const std::string& problem) : std::runtime_error(path + ": " + problem) {}
};

}  // namespace hindsight
