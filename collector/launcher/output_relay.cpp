#include "collector/launcher/output_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include <algorithm>
#include <tuple>
#include <utility>
#include "collector/launcher/linux_host.h"
#include "collector/launcher/output_lines.h"
#include "collector/launcher/terminal_mirror.h"

namespace hindsight::launcher {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;
constexpr size_t kLargestPipeBytes = size_t{1} << 20;
constexpr int kTickMs = 25;
constexpr int kDescriptorsToClose = 1024;

bool is_ready(int descriptor, int16_t events, int timeout_ms = 0) {
  pollfd wanted{descriptor, events};
  return poll(&wanted, 1, timeout_ms) > 0;
}

// The life of one relay process.
class Relay {
 public:
  Relay(int source, int stream, bool is_terminal) : source_(source), stream_(stream), lines_(stream) {
    if (is_terminal) terminal_.emplace(source, stream);
  }

  void run(int request, int answer) {
    // Ctrl-C, a hangup or a scheduler's SIGTERM reaches the whole group, and the program has last words.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    set_process_name("output-relay");
    answer_ = answer;
    for (int descriptor = 0; descriptor < kDescriptorsToClose; ++descriptor) {
      const std::array kept{source_, stream_, request, answer, STDERR_FILENO};
      if (std::ranges::count(kept, descriptor) == 0) close(descriptor);
    }

    // Ending when the reader has gone gives the program the SIGPIPE that it would have had.
    std::array<pollfd, 3> watched{{{source_, POLLIN}, {stream_, 0}, {request, POLLIN}}};
    for (bool open = true; open;) {
      poll(watched.data(), watched.size(), terminal_ || lines_.holds_lines() ? kTickMs : -1);
      if (terminal_) terminal_->update();
      open = (watched[0].revents == 0 || pass_on()) && watched[1].revents == 0;
      lines_.tick();
      if ((watched[2].revents & POLLIN) != 0) {
        open = open && catch_up();
        stop_recording();
        close(std::exchange(answer_, -1));
      }
      if (watched[2].revents != 0) watched[2].fd = -1;
    }
    stop_recording();
  }

 private:
  // False at the end of the stream, or if nothing can be written to it any more.
  bool pass_on() {
    const ssize_t size = read(source_, buffer_.data(), kReadBytes);
    if (size <= 0) return false;
    passed_ += size;
    bytes_.assign(buffer_.data(), size);
    if (terminal_) {
      // A read can end between a carriage return and its newline.
      while (bytes_.back() == '\r' && bytes_.size() < 2 * kReadBytes && is_ready(source_, POLLIN) &&
             read(source_, buffer_.data(), 1) == 1) {
        bytes_ += buffer_[0];
      }
      terminal_->update();
      terminal_->restore_newlines(bytes_);
    }
    // Recorded first, so that a line which the user has seen is in the spool.
    if (recording_) lines_.add(bytes_);
    return write_all(bytes_);
  }

  bool write_all(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(stream_, bytes.data(), bytes.size());
      if (written >= 0) {
        bytes.remove_prefix(written);
      } else if (errno == EAGAIN) {
        is_ready(stream_, POLLOUT, -1);
      } else if (errno == EPIPE || errno == ECONNRESET || terminal_) {
        return false;
      } else {
        // On a full disk the program would see an error but live, and a closed pipe would kill it.
        if (std::exchange(complained_, true)) break;
        dprintf(STDERR_FILENO, "hindsight: the program's output cannot be written: %s.\n",
                system_error_text().c_str());
        std::ignore = write(answer_, "!", 1);
        break;
      }
    }
    return true;
  }

  // Bounded, because a child that outlives the program may never stop writing.
  bool catch_up() {
    for (const size_t start = passed_; passed_ - start <= kLargestPipeBytes && is_ready(source_, POLLIN);) {
      if (!pass_on()) return false;
    }
    return true;
  }

  void stop_recording() {
    if (terminal_) terminal_->update();
    if (std::exchange(recording_, false)) lines_.finish();
  }

  int source_;
  int stream_;
  int answer_ = -1;
  LineRecorder lines_;
  std::optional<TerminalMirror> terminal_;
  std::vector<char> buffer_ = std::vector<char>(kReadBytes);
  std::string bytes_;
  size_t passed_ = 0;
  bool recording_ = true;
  bool complained_ = false;
};

// Nothing if the program will find the stream closed, or cannot write to it.
std::optional<std::pair<dev_t, ino_t>> file_behind(int stream) {
  struct stat status {};
  if (fcntl(stream, F_GETFD) != 0 || (fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY ||
      fstat(stream, &status) != 0)
    return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

OutputRelay::Pipe OutputRelay::make_pipe() {
  std::array ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  return {{ends[0], "pipe"}, {ends[1], "pipe"}};
}

OutputRelay::OutputRelay() {
  const auto output = file_behind(STDOUT_FILENO);
  const auto error = file_behind(STDERR_FILENO);
  if (output && output == error) {
    covers_all_streams_ = start({STDOUT_FILENO, STDERR_FILENO});
  } else {
    if (output) covers_all_streams_ &= start({STDOUT_FILENO});
    if (error) covers_all_streams_ &= start({STDERR_FILENO});
  }
  answer_.writing = {-1, ""};
}

OutputRelay::~OutputRelay() {
  for (const pid_t pid : pids_) waitpid(pid, nullptr, WNOHANG);
}

bool OutputRelay::start(const std::vector<int>& streams) {
  const bool is_terminal = isatty(streams[0]) != 0;
  Pipe channel;
  if (!is_terminal) {
    channel = make_pipe();
  } else if (auto ends = TerminalMirror::open_like(streams[0])) {
    channel = {std::move(ends->first), std::move(ends->second)};
  }
  if (channel.reading.descriptor() < 0 || answer_.reading.descriptor() < 0) return false;

  Relay relay(channel.reading.descriptor(), streams[0], is_terminal);
  const pid_t pid = fork();
  if (pid < 0) return false;
  if (pid == 0) {
    channel.writing = {-1, ""};
    [&]() noexcept { relay.run(request_.reading.descriptor(), answer_.writing.descriptor()); }();
    _exit(0);
  }
  pids_.push_back(pid);
  for (const int stream : streams)
    redirections_.push_back({stream, {fcntl(channel.writing.descriptor(), F_DUPFD_CLOEXEC, 0), "relay"}});
  return true;
}

void OutputRelay::ask_to_catch_up() { std::ignore = write(request_.writing.descriptor(), "!", 1); }

bool OutputRelay::caught_up(std::chrono::milliseconds wait) {
  if (pids_.empty()) return true;
  while (is_ready(answer_.reading.descriptor(), POLLIN, static_cast<int>(wait.count()))) {
    char complaint = 0;
    if (read(answer_.reading.descriptor(), &complaint, 1) != 1) return true;
    lost_output_ = true;
  }
  return false;
}

}  // namespace hindsight::launcher
