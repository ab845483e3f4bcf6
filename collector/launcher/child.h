#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "formats/capture.pb.h"
#include "formats/error.h"

namespace hindsight::launcher {

// The command could not be started. The status is a shell's: 127 if it is missing, otherwise 126.
struct CannotRun : Error {
  CannotRun(const std::string& program, int error);
  int status;
};

// Holds back the signals that the launcher handles, for the rest of its life.
class HeldSignals {
 public:
  HeldSignals();

  sigset_t held{};
  sigset_t original{};
};

// The program being recorded. It shares the launcher's streams, environment and process group.
class Child {
 public:
  Child(const std::vector<std::string>& command, const HeldSignals& signals);

  pid_t pid() const { return pid_; }
  const std::optional<hind::Ending>& ending() const { return ending_; }

  // Returns early on a signal, which it passes on, or when the program ends.
  void wait(std::chrono::nanoseconds longest);

 private:
  sigset_t held_;
  pid_t pid_ = 0;
  std::optional<hind::Ending> ending_;
};

// Ends the launcher the way the program ended, but without a core dump of its own.
[[noreturn]] void end_like(const hind::Ending& ending);

}  // namespace hindsight::launcher
