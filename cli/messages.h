#pragma once

// Everything that goes to standard error.

#include <chrono>
#include <string>
#include <string_view>

namespace hindsight {

void tell(std::string_view message);
void warn(std::string_view message);

// Appears only on a terminal, and only once the work has taken a noticeable time.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(double fraction);

 private:
  std::string label_;
  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace hindsight
