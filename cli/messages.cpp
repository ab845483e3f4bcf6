#include "cli/messages.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/output/plain_text.h"
#include "formats/terminal.h"

namespace hindsight {

using namespace std::chrono_literals;

void tell(std::string_view message) {
  std::fputs(("hindsight: " + printable(message) + "\n").c_str(), stderr);
}

void warn(std::string_view message) { tell("warning: " + std::string(message)); }

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)),
      enabled_(is_terminal(STDERR_FILENO)),
      next_draw_(std::chrono::steady_clock::now() + 400ms) {}

ProgressBar::~ProgressBar() {
  if (shown_) std::fputs("\r\x1B[K", stderr);
}

void ProgressBar::update(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (!enabled_ || now < next_draw_) return;
  next_draw_ = now + 100ms;
  shown_ = true;
  constexpr size_t kCells = 24;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string bar =
      fmt::format(" [{:<{}}] {:3.0f}%", std::string(fraction * kCells, '#'), kCells, 100 * fraction);
  const size_t room = std::max(terminal_width(STDERR_FILENO), bar.size() + 5) - bar.size() - 1;
  std::fputs(("\r" + cut_middle(printable(label_), room) + bar + "\x1B[K").c_str(), stderr);
}

}  // namespace hindsight
