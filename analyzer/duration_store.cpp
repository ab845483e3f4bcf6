#include "analyzer/duration_store.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace hindsight {
namespace {

// A slice is a pointer to the previous one, its size, and its values.
constexpr size_t kSizeAt = sizeof(uintptr_t) / sizeof(uint32_t);
constexpr size_t kValuesAt = kSizeAt + 1;

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSmallStore = size_t{512} << 10;

}  // namespace

// A counting sort by label.
void DurationStore::add(std::span<const Id> labels, std::span<const int64_t> durations, Id label_count,
                        const std::function<Id(Id label)>& group_of) {
  places_.assign(label_count + 1, 0);
  uint32_t* const places = places_.data();
  for (const Id label : labels) ++places[label];

  const size_t slices = std::count_if(places, places + label_count, [](uint32_t size) { return size > 0; });
  uint32_t* const block = allocate(labels.size() - places[label_count] + slices * kValuesAt);
  uint32_t filled = 0;
  for (Id label = 0; label < label_count; ++label) {
    const uint32_t size = places[label];
    if (size == 0) continue;
    const Id group = group_of(label);
    if (group >= last_slices_.size()) last_slices_.resize(group + 1);
    const auto previous = reinterpret_cast<uintptr_t>(std::exchange(last_slices_[group], block + filled));
    std::memcpy(block + filled, &previous, sizeof previous);
    block[filled + kSizeAt] = size;
    places[label] = filled + kValuesAt;
    filled += kValuesAt + size;
  }
  for (size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] != label_count) block[places[labels[row]]++] = static_cast<uint32_t>(durations[row]);
  }
}

void DurationStore::append_slices(Id group, std::vector<std::span<const uint32_t>>& into) const {
  const uint32_t* slice = group < last_slices_.size() ? last_slices_[group] : nullptr;
  while (slice != nullptr) {
    into.emplace_back(slice + kValuesAt, slice[kSizeAt]);
    uintptr_t previous = 0;
    std::memcpy(&previous, slice, sizeof previous);
    slice = reinterpret_cast<const uint32_t*>(previous);
  }
}

// A large store asks for huge pages, because faulting in small ones takes longer than filling them.
uint32_t* DurationStore::allocate(size_t words) {
  if (words > room_.size()) {
    size_t bytes = words * sizeof(uint32_t);
    const bool large = held_bytes_ + bytes > kSmallStore;
    if (large) bytes = (std::max(bytes, 16 * kHugePage) + kHugePage - 1) / kHugePage * kHugePage;
    void* block = large ? std::aligned_alloc(kHugePage, bytes) : std::malloc(bytes);
    if (block == nullptr) throw std::bad_alloc();
    blocks_.emplace_back(block, std::free);
    if (large) madvise(block, bytes, MADV_HUGEPAGE);
    held_bytes_ += bytes;
    room_ = {static_cast<uint32_t*>(block), bytes / sizeof(uint32_t)};
  }
  return std::exchange(room_, room_.subspan(words)).data();
}

}  // namespace hindsight
