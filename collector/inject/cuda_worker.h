#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace hindsight::inject {

// A thread of our own. Calls into CUPTI and the driver can block for good, so the program's threads
// hand them to one of these and wait only for a while. It must never be destroyed.
class Worker {
 public:
  using Task = std::function<void()>;

  // The thread takes none of the program's signals. Throws std::system_error.
  void start(const char* name, std::chrono::milliseconds period, Task periodic);

  // False if the task has not finished in time. It still runs when it can.
  bool run(Task task, std::chrono::milliseconds longest);

  void stop_periodic();

 private:
  [[noreturn]] void work(std::chrono::milliseconds period, const Task& periodic);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  uint64_t asked_ = 0;
  uint64_t done_ = 0;
  bool periodic_stopped_ = false;
};

}  // namespace hindsight::inject
