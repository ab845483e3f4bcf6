#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <optional>
#include <string>

#include "formats/file.h"

namespace hindsight::launcher {

// Keeps a pseudo-terminal and the real terminal that it stands in for alike. The real one remains the
// program's input and controlling terminal, so keys and job control need no help.
class TerminalMirror {
 public:
  // Gives the two ends of a pseudo-terminal like `real`: the relay's, then the program's.
  static std::optional<std::pair<File, File>> open_like(int real);

  // Make it before the program starts.
  TerminalMirror(int pseudo, int real);

  // Carries a new size to the program, and the program's changes of mode to the real terminal.
  void update();

  // Undoes the pseudo-terminal's carriage returns, which the real terminal will add again.
  void restore_newlines(std::string& bytes) const;

 private:
  int pseudo_;
  int real_;
  termios modes_{};
  winsize size_{};
};

}  // namespace hindsight::launcher
