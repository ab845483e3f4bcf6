#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hindsight::launcher {

// What a process has begun in CUDA and has not been seen to finish.
struct InFlight {
  struct Item {
    std::string name;
    uint32_t correlation = 0;
    int64_t place = 0;  // The stream of GPU work, or the thread of a call.
    int64_t count = 1;
  };

  std::vector<Item> work;      // Oldest first, one for each name and stream.
  std::vector<Item> calls;     // Oldest first.
  uint64_t finished_work = 0;  // Finished, and held back with the rest.
};

}  // namespace hindsight::launcher
