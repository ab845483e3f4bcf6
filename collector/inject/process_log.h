#pragma once

// What the library keeps for the process and for each thread. Both start on first use, and again in
// a forked child. The process's part is never destroyed, because exit handlers may still record.

#include <vector>

#include "collector/inject/lane.h"

namespace hindsight::inject {

class ProcessLog {
 public:
  explicit ProcessLog(spool::Layout& layout) : spool(layout) {}

  // Null if this process is not being recorded.
  static ProcessLog* current();

  // For records that belong to no thread.
  template <class Body>
  void write(spool::RecordType type, const Body& body, const spool::Texts& texts) {
    process_lane_.write(0, type, body, texts);
  }

  SpoolWriter spool;

 private:
  friend class ThreadLog;

  SharedLane process_lane_{spool};
  SharedLane crowd_lane_{spool};
  std::atomic<size_t> private_lanes_ = 0;
};

class ThreadLog {
 public:
  explicit ThreadLog(ProcessLog& process);
  ~ThreadLog();

  // Null if this process is not being recorded.
  static ThreadLog* current() { return current_ != nullptr ? current_ : start(); }

  template <class Body>
  [[gnu::always_inline]] bool write(spool::RecordType type, const Body& body,
                                    const spool::Texts& texts = {}) {
    if (crowded_) [[unlikely]] {
      return process_.crowd_lane_.write(tid_, type, body, texts);
    }
    return lane_.write(tid_, type, body, texts);
  }

  // For each range that is open in the domain, whether its push was recorded.
  std::vector<uint8_t>& open_ranges(uint32_t domain) {
    if (domain >= open_ranges_.size()) open_ranges_.resize(domain + 1);
    return open_ranges_[domain];
  }

 private:
  friend class ProcessLog;

  static ThreadLog* start();
  static void install_handlers();

  static constinit inline thread_local ThreadLog* current_ = nullptr;

  ProcessLog& process_;
  int64_t tid_;
  bool crowded_;
  Lane lane_;
  std::vector<std::vector<uint8_t>> open_ranges_;
};

}  // namespace hindsight::inject
