#include "collector/launcher/terminal_mirror.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace hindsight::launcher {

std::optional<std::pair<File, File>> TerminalMirror::open_like(int real) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  File relay_end(posix_openpt(kFlags), "pseudo-terminal");
  const char* name = unlockpt(relay_end.descriptor()) == 0 ? ptsname(relay_end.descriptor()) : nullptr;
  File program_end(name == nullptr ? -1 : open(name, kFlags), "pseudo-terminal");
  termios modes{};
  winsize size{};
  if (tcgetattr(real, &modes) != 0 || tcsetattr(program_end.descriptor(), TCSANOW, &modes) != 0)
    return std::nullopt;
  if (ioctl(real, TIOCGWINSZ, &size) == 0) ioctl(program_end.descriptor(), TIOCSWINSZ, &size);
  return std::pair(std::move(relay_end), std::move(program_end));
}

TerminalMirror::TerminalMirror(int pseudo, int real) : pseudo_(pseudo), real_(real) {
  tcgetattr(pseudo_, &modes_);
  ioctl(pseudo_, TIOCGWINSZ, &size_);
}

void TerminalMirror::update() {
  winsize size{};
  if (ioctl(real_, TIOCGWINSZ, &size) == 0 && std::memcmp(&size, &size_, sizeof size) != 0) {
    size_ = size;
    ioctl(pseudo_, TIOCSWINSZ, &size);
    // The terminal's own signal came while the program would still have read the old size.
    kill(0, SIGWINCH);
  }

  termios wanted{};
  termios real{};
  const pid_t foreground = tcgetpgrp(real_);
  if ((foreground >= 0 && foreground != getpgrp()) || tcgetattr(pseudo_, &wanted) != 0 ||
      tcgetattr(real_, &real) != 0) {
    return;
  }
  // Only what changed is copied, because the program may also set modes through its input.
  bool changed = false;
  for (const auto flags : {&termios::c_iflag, &termios::c_oflag, &termios::c_lflag}) {
    const tcflag_t bits = wanted.*flags ^ modes_.*flags;
    real.*flags = (real.*flags & ~bits) | (wanted.*flags & bits);
    changed |= bits != 0;
  }
  for (size_t key = 0; key < NCCS; ++key) {
    if (wanted.c_cc[key] == modes_.c_cc[key]) continue;
    real.c_cc[key] = wanted.c_cc[key];
    changed = true;
  }
  modes_ = wanted;
  if (changed) tcsetattr(real_, TCSANOW, &real);
}

void TerminalMirror::restore_newlines(std::string& bytes) const {
  if ((modes_.c_oflag & OPOST) == 0 || (modes_.c_oflag & ONLCR) == 0) return;
  size_t kept = 0;
  for (size_t index = 0; index < bytes.size(); ++index) {
    if (bytes[index] != '\r' || bytes[index + 1] != '\n') bytes[kept++] = bytes[index];
  }
  bytes.resize(kept);
}

}  // namespace hindsight::launcher
