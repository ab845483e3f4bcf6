#pragma once

#include <cstdint>
#include <ctime>

namespace hindsight {

inline int64_t now_ns(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

}  // namespace hindsight
