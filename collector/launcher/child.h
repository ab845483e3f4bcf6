#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "collector/launcher/output_relay.h"
#include "formats/capture.pb.h"
#include "formats/error.h"

namespace hindsight::launcher {

// A shell reports death by a signal as this plus its number.
inline constexpr int kSignalStatusBase = 128;

// The command could not be started. The status is a shell's: 127 if it is missing, otherwise 126.
struct CannotRun : Error {
  CannotRun(const std::string& program, int error);
  int status;
};

// Holds back the signals that the launcher handles, for the rest of its life. Make it before any thread.
class HeldSignals {
 public:
  HeldSignals();

  // Returns early on a signal.
  std::optional<siginfo_t> wait(std::chrono::nanoseconds longest);

  // How many signals have asked for the end, as Ctrl-C and SIGTERM do.
  int requests_to_end() const { return requests_to_end_; }
  const sigset_t& original() const { return original_; }

 private:
  sigset_t held_{};
  sigset_t original_{};
  int requests_to_end_ = 0;
};

// Stops the launcher as Ctrl-Z would, until it is continued.
void suspend_launcher();

// The program being recorded. It shares the launcher's input, environment and process group.
class Child {
 public:
  Child(const std::vector<std::string>& command, const HeldSignals& signals,
        const std::vector<OutputRelay::Redirection>& redirections);

  pid_t pid() const { return pid_; }
  const std::optional<hind::Ending>& ending() const { return ending_; }

  // Passes the signal on, and notices when the program ends or is suspended.
  void handle(const siginfo_t& signal);

 private:
  pid_t pid_ = 0;
  bool asked_to_suspend_ = false;
  std::optional<hind::Ending> ending_;
};

// Ends the launcher the way the program ended, but without a core dump of its own.
[[noreturn]] void end_like(const hind::Ending& ending);

}  // namespace hindsight::launcher
