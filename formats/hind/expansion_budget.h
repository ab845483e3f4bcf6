#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace hindsight {

// What the captures in one input may expand to, all segments together. Each stored byte that a reader reaches
// adds to it, so a file that expands hugely is refused early, whatever its size. Threads may spend at once.
class ExpansionBudget {
 public:
  // The size is the input's own. A capture that came out of it by decompression earns no more than that.
  ExpansionBudget(std::string input, uint64_t input_bytes)
      : input_(std::move(input)), unearned_bytes_(input_bytes) {}

  void earn(uint64_t stored_bytes);

  // These throw Error once there is too little left.
  void spend_events(uint64_t events);
  void spend_bytes(uint64_t bytes);

 private:
  void spend(std::atomic<uint64_t>& spent, uint64_t more, uint64_t free, const char* excess) const;

  std::string input_;
  uint64_t unearned_bytes_;
  std::atomic<uint64_t> earned_bytes_ = 0;
  std::atomic<uint64_t> events_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace hindsight
