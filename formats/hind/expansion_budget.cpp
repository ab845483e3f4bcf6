#include "formats/hind/expansion_budget.h"

#include <algorithm>

#include "formats/error.h"

namespace hindsight {
namespace {

// docs/limits.md states these.
constexpr uint64_t kMostFold = 1000;
constexpr uint64_t kFreeEvents = uint64_t{1} << 23;
constexpr uint64_t kFreeBytes = uint64_t{1} << 30;  // The largest bundle, however well its logs compress.

}  // namespace

void ExpansionBudget::earn(uint64_t stored_bytes) {
  const uint64_t bytes = std::min(stored_bytes, unearned_bytes_);
  unearned_bytes_ -= bytes;
  earned_bytes_ += bytes;
}

void ExpansionBudget::spend_events(uint64_t events) {
  spend(events_, events, kFreeEvents, "holds more than 1000 events for each of its bytes");
}

void ExpansionBudget::spend_bytes(uint64_t bytes) {
  spend(bytes_, bytes, kFreeBytes, "has names, facts or attached files that expand more than 1000-fold");
}

void ExpansionBudget::spend(std::atomic<uint64_t>& spent, uint64_t more, uint64_t free,
                            const char* excess) const {
  if ((spent += more) <= free + kMostFold * earned_bytes_) return;
  throw Error(input_, std::string(excess) +
                          ", which no recording does. If it is compressed or an archive, unpack it first. "
                          "Otherwise check where it came from.");
}

}  // namespace hindsight
