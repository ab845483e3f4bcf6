#include "converters/helper_program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "formats/file.h"
#include "formats/programs.h"

namespace hindsight {
namespace {

constexpr uint64_t kKeptOutputBytes = 4096;

std::atomic<pid_t> running = 0;
std::atomic<bool> stopping = false;

// Returns an errno. The program leads a process group, so that its children can be killed with it.
int spawn(pid_t& pid, std::vector<std::string>& command, const std::string& folder, const std::string& log) {
  std::vector<std::string> environment{"TMPDIR=" + folder};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) environment.emplace_back(*variable);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  const int error = posix_spawn(&pid, command.front().c_str(), &actions, &attributes,
                                exec_list(command).data(), exec_list(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace

HelperResult run_helper_program(std::vector<std::string> command, const std::string& folder) {
  // If the caller ignored this signal, the program's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  const std::string log = folder + "/output.log";
  pid_t pid = 0;
  const int error = spawn(pid, command, folder, log);
  if (error == 0) running = pid;
  if (stopping) stop_helper_program();
  const int status = error == 0 ? wait_for(pid) : 0;
  running = 0;
  // A signal handler on another thread is ending the process, and that is no failure to report.
  while (stopping) pause();
  if (error != 0) return {fmt::format("could not be started ({})", std::strerror(error))};

  const File output = File::open_for_reading(log);
  HelperResult result;
  result.last_output =
      output.read_at(output.size() - std::min(output.size(), kKeptOutputBytes), kKeptOutputBytes);
  if (WIFSIGNALED(status)) {
    result.failure =
        fmt::format("was killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  } else if (WEXITSTATUS(status) != 0) {
    result.failure = fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  return result;
}

void stop_helper_program() {
  stopping = true;
  const pid_t pid = running.exchange(0);
  if (pid > 0 && kill(-pid, SIGKILL) == 0) wait_for(pid);
}

}  // namespace hindsight
