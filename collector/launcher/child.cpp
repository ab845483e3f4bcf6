#include "collector/launcher/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "collector/launcher/linux_host.h"
#include "formats/programs.h"

namespace hindsight::launcher {
namespace {

void raise_unheld(int number) {
  sigset_t only;
  sigset_t before;
  sigemptyset(&only);
  sigaddset(&only, number);
  std::raise(number);
  pthread_sigmask(SIG_UNBLOCK, &only, &before);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool needs_passing_on(const siginfo_t& signal, pid_t child) {
  // These are about the launcher itself.
  if (signal.si_signo == SIGCHLD || signal.si_signo == SIGPIPE || signal.si_signo == SIGXFSZ) return false;
  // What the program sends to its group or its parent must not come back to it.
  if (signal.si_code == SI_USER && signal.si_pid == child) return false;
  // A terminal sends its keys to the whole process group.
  const bool is_key = signal.si_code == SI_KERNEL &&
                      (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT || signal.si_signo == SIGTSTP);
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
  sigemptyset(&held_);
  for (const int number :
       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCHLD, SIGPIPE, SIGXFSZ})
    sigaddset(&held_, number);
  sigprocmask(SIG_BLOCK, &held_, &original_);
}

std::optional<siginfo_t> HeldSignals::wait(std::chrono::nanoseconds longest) {
  const timespec timeout{longest.count() / std::nano::den, longest.count() % std::nano::den};
  siginfo_t signal{};
  const int number = sigtimedwait(&held_, &signal, &timeout);
  if (number < 0) return std::nullopt;
  // Under nohup, a hangup asks for nothing.
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  const bool ignored_hangup = number == SIGHUP && action.sa_handler == SIG_IGN;
  if ((number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) && !ignored_hangup)
    ++requests_to_end_;
  return signal;
}

void suspend_launcher() { raise_unheld(SIGTSTP); }

Child::Child(const std::vector<std::string>& command, const HeldSignals& signals,
             const std::vector<OutputRelay::Redirection>& redirections) {
  std::vector<std::string> arguments = command;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals.original());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [stream, replacement] : redirections)
    posix_spawn_file_actions_adddup2(&actions, replacement.descriptor(), stream);
  int error =
      posix_spawnp(&pid_, command[0].c_str(), &actions, &attributes, exec_list(arguments).data(), environ);
  if (error == ENOEXEC) {
    // A shell runs a script that has no #! line, and refuses a binary.
    arguments.insert(arguments.begin(), {"/bin/sh", "-c", "exec \"$@\"", "sh"});
    if (posix_spawn(&pid_, arguments[0].c_str(), &actions, &attributes, exec_list(arguments).data(),
                    environ) == 0)
      error = 0;
  }
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw CannotRun(command[0], error);
}

void Child::handle(const siginfo_t& signal) {
  if (ending_) return;
  asked_to_suspend_ |= signal.si_signo == SIGTSTP;
  if (needs_passing_on(signal, pid_)) kill(pid_, signal.si_signo);
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG | WUNTRACED) != pid_) return;
  if (WIFSTOPPED(status)) {
    // The shell watches the launcher, so that must stop when the program does, and not before it has
    // tidied its terminal. A SIGSTOP out of the blue is a debugger's or a scheduler's business.
    if (std::exchange(asked_to_suspend_, false) || WSTOPSIG(status) == SIGTSTP) {
      suspend_launcher();
      kill(pid_, SIGCONT);
    }
    return;
  }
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
  forbid_core_dump();
  std::signal(ending.signal(), SIG_DFL);
  raise_unheld(ending.signal());
  std::exit(kSignalStatusBase + ending.signal());
}

}  // namespace hindsight::launcher
