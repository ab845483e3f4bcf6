#include "cli/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace hindsight {
namespace {

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && variable("TERM") != std::string_view("dumb");
}

bool wants_colour(int descriptor) { return is_terminal(descriptor) && *variable("NO_COLOR") == '\0'; }

size_t terminal_width(int descriptor) {
  constexpr long kNarrowest = 40;
  constexpr long kFileWidth = 120;
  long width = std::strtol(variable("COLUMNS"), nullptr, 10);
  if (winsize size{}; width <= 0 && ioctl(descriptor, TIOCGWINSZ, &size) == 0) width = size.ws_col;
  return width <= 0 ? kFileWidth : std::max(width, kNarrowest);
}

}  // namespace hindsight
