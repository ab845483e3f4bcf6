#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hindsight {

// Whether an environment variable may be kept. The list has whole names only, because prefixes
// such as NVIDIA_ also cover API keys.
bool is_allowed_variable(std::string_view name);

// Replaces recognisable secrets with "***": the values of keys such as token= and "password":,
// passwords in URLs, bearer credentials, and tokens with a well-known prefix.
std::string mask_secrets(std::string_view text);

// The same for a command line, where a value can be the argument after its option.
std::vector<std::string> mask_command(const std::vector<std::string>& arguments);

// Masks a program's lines in order. It also knows private keys, which span lines, and the values of
// the environment's secret variables.
class OutputMasker {
 public:
  explicit OutputMasker(const char* const* environment);
  std::string mask(std::string line);

 private:
  std::vector<std::string> values_;
  int key_lines_left_ = 0;
};

}  // namespace hindsight
