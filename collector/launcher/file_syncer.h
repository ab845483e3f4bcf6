#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "formats/file.h"

namespace hindsight::launcher {

// Sends files to the disk on a thread of its own, because a sync can take longer than a spool lasts.
class FileSyncer {
 public:
  FileSyncer() = default;
  FileSyncer(const FileSyncer&) = delete;
  ~FileSyncer();

  // The sync begins at once, or within half a second if there has just been one.
  void request(std::shared_ptr<const File> file);

  // Carries out what is pending. Gives the text of the first failure, or nothing.
  std::string finish();

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::shared_ptr<const File>> pending_;
  bool finishing_ = false;
  std::string failure_;
  std::thread thread_;  // Started by the first request, which comes after the launcher's forks.
};

}  // namespace hindsight::launcher
