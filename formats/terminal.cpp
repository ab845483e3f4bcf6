#include "formats/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include "formats/process_environment.h"

namespace hindsight {

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && environment_value("TERM") != "dumb"; }

bool wants_colour(int descriptor) { return is_terminal(descriptor) && environment_value("NO_COLOR").empty(); }

size_t terminal_width(int descriptor, size_t for_a_file) {
  constexpr long kNarrowest = 40;
  long width = std::strtol(environment_value("COLUMNS").c_str(), nullptr, 10);
  if (winsize size{}; width <= 0 && ioctl(descriptor, TIOCGWINSZ, &size) == 0) width = size.ws_col;
  return width <= 0 ? for_a_file : std::max(width, kNarrowest);
}

}  // namespace hindsight
