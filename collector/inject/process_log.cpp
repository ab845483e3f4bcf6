#include "collector/inject/process_log.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace hindsight::inject {
namespace {

// An idle thread keeps its chunk, so threads past this number share a lane and the spool never
// runs out on their account.
constexpr size_t kMostPrivateLanes = spool::kChunkCount / 2;

std::mutex start_mutex;
std::atomic<bool> started = false;
ProcessLog* process_log = nullptr;
pthread_key_t thread_exit_key;
pthread_once_t handlers_once = PTHREAD_ONCE_INIT;

}  // namespace

void ThreadLog::install_handlers() {
  pthread_key_create(&thread_exit_key, [](void* log) {
    // A log that was inherited through fork writes to a spool that is no longer mapped.
    if (log == current_) delete std::exchange(current_, nullptr);
  });
  const auto forget_parent = [] {
    if (process_log != nullptr) munmap(&process_log->spool.layout(), sizeof(spool::Layout));
    process_log = nullptr;
    current_ = nullptr;
    started = false;
    start_mutex.unlock();
  };
  pthread_atfork([] { start_mutex.lock(); }, [] { start_mutex.unlock(); }, forget_parent);
}

ProcessLog* ProcessLog::current() {
  if (started) return process_log;
  pthread_once(&handlers_once, ThreadLog::install_handlers);
  const std::lock_guard lock(start_mutex);
  if (!started) {
    const int saved_errno = errno;
    if (spool::Layout* layout = create_spool()) process_log = new ProcessLog(*layout);
    errno = saved_errno;
    started = true;
  }
  return process_log;
}

ThreadLog* ThreadLog::start() {
  ProcessLog* process = ProcessLog::current();
  if (process == nullptr) return nullptr;
  current_ = new ThreadLog(*process);
  pthread_setspecific(thread_exit_key, current_);
  return current_;
}

ThreadLog::ThreadLog(ProcessLog& process)
    : process_(process),
      tid_(syscall(SYS_gettid)),
      crowded_(++process.private_lanes_ > kMostPrivateLanes),
      lane_(process.spool) {
  if (crowded_) --process_.private_lanes_;
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  write(spool::RecordType::kThreadBegan, spool::NoBody{}, {name.data()});
}

ThreadLog::~ThreadLog() {
  write(spool::RecordType::kThreadEnded, spool::NoBody{});
  if (!crowded_) --process_.private_lanes_;
}

}  // namespace hindsight::inject
