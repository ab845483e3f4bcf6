#include "collector/bundle/readers.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "collector/machine/system_files.h"
#include "formats/attachments.h"
#include "formats/facts.h"
#include "formats/file.h"
#include "formats/programs.h"

namespace hindsight::bundle {
namespace {

namespace fs = std::filesystem;
using Buffer = std::array<char, 65536>;

constexpr int kOpenFlags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
// How far back a log is searched for lines about GPUs.
constexpr uint64_t kMostSearchedBytes = uint64_t{256} << 20;

std::string reason_for(int error) {
  if (error == ENOENT || error == ENOTDIR) return std::string(kAbsent);
  return error == EACCES || error == EPERM ? std::string(kDenied) : std::strerror(error);
}

// Reads at most the last `most_read` bytes that the file has now, since a log can grow without end.
int attach_text(Courier& courier, const File& file, KeptText kept, uint64_t most_read, bool keep_if_empty) {
  if (const uint64_t size = file.size(); size > most_read) {
    lseek(file.descriptor(), static_cast<off_t>(size - most_read), SEEK_SET);
    kept.skip(size - most_read);
  }
  Buffer buffer;
  for (uint64_t total = 0; total < most_read;) {
    const ssize_t bytes = read(file.descriptor(), buffer.data(), buffer.size());
    // /dev/kmsg gives EPIPE for messages that were overwritten, and EAGAIN at its end.
    if (bytes < 0 && errno == EPIPE) continue;
    if (bytes < 0 && errno != EAGAIN) return errno;
    if (bytes <= 0) break;
    kept.add({buffer.data(), static_cast<size_t>(bytes)});
    total += bytes;
  }
  const std::string text = kept.finish();
  if (keep_if_empty || !text.empty() || kept.bytes_cut() > 0)
    courier.attach(file.name(), text, kept.bytes_cut());
  return 0;
}

void report_loss(Courier& courier, const std::string& name, const std::string& reason) {
  hind::Facts facts;
  add_gap(facts, hind::Gap::DROPPED, name + " was named, but is not in the bundle: " + reason + ".");
  courier.add(facts);
}

void read_named_file(Courier& courier, const std::string& path) {
  courier.begin(path);
  const int descriptor = open(path.c_str(), kOpenFlags);
  if (descriptor < 0) return report_loss(courier, path, reason_for(errno));
  const File file(descriptor, path);
  if (is_plain_text(file.read_at(0, sizeof(Buffer)))) {
    const int error = attach_text(courier, file, {nullptr, kMostNamedFileBytes}, kMostNamedFileBytes, true);
    if (error != 0) report_loss(courier, path, reason_for(error));
  } else if (file.size() > kMostNamedFileBytes) {
    report_loss(courier, path, "it is over 128 MiB, and not plain text that could be cut");
  } else {
    courier.attach(path, file.read_at(0, file.size()));
    courier.skip(path, kUnmasked);
  }
}

[[noreturn]] void become(const std::string& path, std::vector<std::string> arguments, int out, int errors) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  dup2(out, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  setenv("LC_ALL", "C", 1);
  execv(path.c_str(), exec_list(arguments).data());
  dprintf(STDERR_FILENO, "cannot be run (%s)\n", std::strerror(errno));
  _exit(EXIT_FAILURE);
}

// False if the deadline came before both streams had ended.
bool drain(std::array<pollfd, 2> streams, std::array<KeptText*, 2> into,
           machine::Probe::Clock::time_point deadline) {
  constexpr int kWaitMs = 20;
  Buffer buffer;
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    if (machine::Probe::Clock::now() >= deadline) return false;
    if (poll(streams.data(), streams.size(), kWaitMs) <= 0) continue;
    for (size_t at = 0; at < streams.size(); ++at) {
      if (streams[at].revents == 0) continue;
      const ssize_t bytes = read(streams[at].fd, buffer.data(), buffer.size());
      if (bytes > 0) into[at]->add({buffer.data(), static_cast<size_t>(bytes)});
      if (bytes <= 0) streams[at].fd = -1;
    }
  }
  return true;
}

}  // namespace

std::vector<std::string> system_matches(const std::string& pattern) {
  std::string escaped_root;
  for (const char c : machine::system_root()) escaped_root.append(c == '/' ? "" : "\\").append(1, c);
  glob_t found{};
  std::vector<std::string> paths;
  if (glob((escaped_root + pattern).c_str(), GLOB_BRACE, nullptr, &found) == 0) {
    for (size_t at = 0; at < found.gl_pathc; ++at)
      paths.emplace_back(found.gl_pathv[at] + machine::system_root().size());
  }
  globfree(&found);
  return paths;
}

int read_system_file(Courier& courier, const std::string& path, LineFilter filter) {
  courier.begin(path);
  const int descriptor = open(machine::system_path(path).c_str(), kOpenFlags);
  if (descriptor < 0) return errno;
  return attach_text(courier, File(descriptor, path), {filter, kMostLogBytes},
                     filter != nullptr ? kMostSearchedBytes : kMostLogBytes, false);
}

void read_system_files(Courier& courier, const std::string& pattern, LineFilter filter) {
  const std::vector<std::string> paths = system_matches(pattern);
  if (paths.empty()) {
    // A closed folder hides its files from glob.
    const fs::path folder = fs::path(pattern.substr(0, pattern.find_first_of("*{"))).parent_path();
    const bool closed = access(machine::system_path(folder).c_str(), X_OK) != 0 && errno == EACCES;
    courier.skip(pattern, closed ? kDenied : kAbsent);
  }
  for (const std::string& path : paths) {
    const int error = read_system_file(courier, path, filter);
    if (error != 0 && error != EISDIR) courier.skip(path, reason_for(error));
  }
}

void read_named(Courier& courier, const std::string& path, const std::string& output) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    if (!fs::equivalent(path, output, error)) read_named_file(courier, path);
    return;
  }
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error))
    entries.push_back(*entry);
  if (error) report_loss(courier, path, reason_for(error.value()));
  std::ranges::sort(entries);
  // Hidden files, such as .env and .git, and whatever a link leads to, are more than the user meant to give.
  for (const fs::directory_entry& entry : entries) {
    if (entry.path().filename().string().starts_with('.') || entry.is_symlink(error) ||
        entry.is_other(error)) {
      courier.skip(entry.path().string(), "hidden, a link or no ordinary file, and not named itself");
    } else {
      read_named(courier, entry.path(), output);
    }
  }
}

std::string find_program(const std::string& name) {
  std::vector<std::string> usual;
  for (const char* folder : {"/usr/bin", "/usr/sbin", "/sbin", "/usr/lib/wsl/lib"})
    usual.push_back(machine::system_path(folder));
  return find_helper(name, usual).value_or("");
}

void read_program(Courier& courier, const Program& program) {
  constexpr size_t kMostComplaintBytes = 4096;
  const std::string path = find_program(program.arguments.front());
  if (path.empty()) return courier.skip(program.arguments.front(), kAbsent);
  std::array out{-1, -1};
  std::array errors{-1, -1};
  const pid_t pid = pipe2(out.data(), O_CLOEXEC) == 0 && pipe2(errors.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid < 0) return courier.skip(program.name, "could not be started (" + system_error_text() + ")");
  if (pid == 0) become(path, program.arguments, out[1], errors[1]);
  close(out[1]);
  close(errors[1]);

  KeptText output(program.filter, kMostLogBytes);
  KeptText complaints(nullptr, kMostComplaintBytes);
  const bool ended =
      drain({{{out[0], POLLIN, 0}, {errors[0], POLLIN, 0}}}, {&output, &complaints}, courier.deadline());
  const std::string text = output.finish();
  if (!text.empty()) courier.attach("commands/" + program.name + ".txt", text, output.bytes_cut());
  if (!ended) {
    // It is not waited for: a program that is stuck inside the driver outlives any signal.
    kill(-pid, SIGKILL);
    return courier.skip(program.name, kHung);
  }
  int status = 0;
  waitpid(pid, &status, 0);
  if (WIFSIGNALED(status))
    return courier.skip(program.name, "crashed (" + std::string(strsignal(WTERMSIG(status))) + ")");
  const std::string complaint = complaints.finish();
  const auto says = [&](const char* words) { return complaint.find(words) != std::string::npos; };
  if (says("ermission") || says("not permitted") || says("not seeing messages"))
    return courier.skip(program.name, kDenied);
  if (!text.empty() || (status == 0 && complaint.empty())) return;
  if (program.may_have_no_answer) return courier.skip(program.name, kAbsent);
  courier.skip(program.name, complaint.empty()
                                 ? "failed with status " + std::to_string(WEXITSTATUS(status))
                                 : "said \"" + complaint.substr(0, complaint.find('\n')) + "\"");
}

}  // namespace hindsight::bundle
