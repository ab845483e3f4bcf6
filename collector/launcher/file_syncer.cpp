#include "collector/launcher/file_syncer.h"

#include <unistd.h>

#include <utility>

namespace hindsight::launcher {

FileSyncer::~FileSyncer() { finish(); }

void FileSyncer::request(std::shared_ptr<const File> file) {
  const std::lock_guard lock(mutex_);
  pending_.insert(std::move(file));
  changed_.notify_one();
  try {
    if (!thread_.joinable()) thread_ = std::thread(&FileSyncer::run, this);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The program has used up the limit on threads. The next request tries again.
  }
}

std::string FileSyncer::finish() {
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
    changed_.notify_one();
  }
  thread_.joinable() ? thread_.join() : run();
  return failure_;
}

void FileSyncer::run() {
  constexpr std::chrono::milliseconds kShortestPeriod(400);
  std::unique_lock lock(mutex_);
  while (!finishing_ || !pending_.empty()) {
    changed_.wait(lock, [&] { return finishing_ || !pending_.empty(); });
    const auto next = std::chrono::steady_clock::now() + kShortestPeriod;
    auto files = std::exchange(pending_, {});
    lock.unlock();
    for (const auto& file : files) {
      // Pipes and devices cannot be synced, and need not be.
      if (fdatasync(file->descriptor()) != 0 && errno != EINVAL && failure_.empty())
        failure_ = system_error_text();
    }
    files.clear();
    lock.lock();
    changed_.wait_until(lock, next, [&] { return finishing_; });
  }
}

}  // namespace hindsight::launcher
