#pragma once

#include <sys/wait.h>

#include <set>

#include "collector/launcher/linux_host.h"

namespace hindsight::launcher {

// The processes that the program leaves behind, however they detach themselves. Make it after the
// launcher's own helpers have started, and before the program does.
class Descendants {
 public:
  Descendants() { adopt_orphans(); }

  // Collects those that have ended, other than the program. False if no others are left.
  bool reap(pid_t program) const {
    bool any = false;
    for (const pid_t pid : child_processes()) {
      if (pid == program || helpers_.contains(pid)) continue;
      // One that has just ended may have left children of its own, which the next call will see.
      waitpid(pid, nullptr, WNOHANG);
      any = true;
    }
    return any;
  }

 private:
  std::set<pid_t> helpers_ = child_processes();
};

}  // namespace hindsight::launcher
