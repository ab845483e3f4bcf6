#include "collector/inject/cuda_worker.h"

#include <pthread.h>

#include <csignal>
#include <thread>

namespace hindsight::inject {
namespace {

class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void Worker::start(const char* name, std::chrono::milliseconds period, Task periodic) {
  const BlockedSignals inherited;
  std::thread([=, this, periodic = std::move(periodic)] {
    pthread_setname_np(pthread_self(), name);
    work(period, periodic);
  }).detach();
}

bool Worker::run(Task task, std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  const uint64_t turn = ++asked_;
  changed_.notify_all();
  return changed_.wait_for(lock, longest, [&] { return done_ >= turn; });
}

void Worker::stop_periodic() {
  const std::lock_guard lock(mutex_);
  periodic_stopped_ = true;
}

void Worker::work(std::chrono::milliseconds period, const Task& periodic) {
  std::unique_lock lock(mutex_);
  while (true) {
    const bool asked = changed_.wait_for(lock, period, [&] { return !tasks_.empty(); });
    if (!asked && periodic_stopped_) continue;
    const Task task = asked ? tasks_.front() : periodic;
    if (asked) tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    done_ += asked ? 1 : 0;
    changed_.notify_all();
  }
}

}  // namespace hindsight::inject
