#include "collector/launcher/child.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

namespace hindsight::launcher {
namespace {

constexpr int kSignalStatusBase = 128;

bool needs_passing_on(const siginfo_t& signal, pid_t child) {
  // These are about the launcher itself.
  if (signal.si_signo == SIGCHLD || signal.si_signo == SIGPIPE || signal.si_signo == SIGXFSZ) return false;
  // A terminal sends its keys to the whole process group.
  const bool is_key =
      signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
  return !is_key || getpgid(child) != getpgrp();
}

}  // namespace

CannotRun::CannotRun(const std::string& program, int error)
    : Error(program, error == ENOENT ? "command not found. Check its spelling and PATH."
                                     : "cannot be run: " + std::generic_category().message(error) +
                                           ". Check that it is an executable program."),
      status(error == ENOENT ? 127 : 126) {}

HeldSignals::HeldSignals() {
  // If this is inherited as ignored, the program's status is thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&held);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ})
    sigaddset(&held, number);
  sigprocmask(SIG_BLOCK, &held, &original);
}

Child::Child(const std::vector<std::string>& command, const HeldSignals& signals) : held_(signals.held) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t index = 0; index < command.size(); ++index)
    arguments[index] = const_cast<char*>(command[index].c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals.original);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&pid_, command[0].c_str(), nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw CannotRun(command[0], error);
}

void Child::wait(std::chrono::nanoseconds longest) {
  const timespec timeout{longest.count() / std::nano::den, longest.count() % std::nano::den};
  siginfo_t signal{};
  if (sigtimedwait(&held_, &signal, &timeout) < 0 || ending_) return;
  if (needs_passing_on(signal, pid_)) kill(pid_, signal.si_signo);
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) != pid_) return;
  ending_.emplace();
  if (WIFSIGNALED(status)) {
    ending_->set_signal(WTERMSIG(status));
    ending_->set_core_dumped(WCOREDUMP(status));
  } else {
    ending_->set_exit_status(WEXITSTATUS(status));
  }
}

void end_like(const hind::Ending& ending) {
  if (!ending.has_signal()) std::exit(ending.exit_status());
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(ending.signal(), SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, ending.signal());
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(ending.signal());
  std::exit(kSignalStatusBase + ending.signal());
}

}  // namespace hindsight::launcher
