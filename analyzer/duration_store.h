#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "formats/pool.h"

namespace hindsight {

// One thread's durations, 4 bytes each, filed by group. Each batch adds a slice to the groups that
// it has, and a slice links to the one before it, so nothing is ever moved.
class DurationStore {
 public:
  // Labels run from 0 to `label_count`, and rows with the last are left out. Other rows' durations
  // must fit 32 bits. `group_of` is called once for each label in use.
  void add(std::span<const Id> labels, std::span<const int64_t> durations, Id label_count,
           const std::function<Id(Id label)>& group_of);

  void append_slices(Id group, std::vector<std::span<const uint32_t>>& into) const;

 private:
  uint32_t* allocate(size_t words);

  std::vector<const uint32_t*> last_slices_;
  std::vector<uint32_t> places_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks_;
  std::span<uint32_t> room_;
  size_t held_bytes_ = 0;
};

}  // namespace hindsight
