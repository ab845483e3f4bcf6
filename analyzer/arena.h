#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <vector>

namespace hindsight {

// Uninitialised arrays that live as long as the arena. Once it is large it asks for huge pages,
// because faulting in small ones takes longer than filling them.
template <class T>
class Arena {
 public:
  std::span<T> allocate(size_t count) {
    if (count > room_.size()) grow(count * sizeof(T));
    const std::span<T> block = room_.first(count);
    room_ = room_.subspan(count);
    return block;
  }

 private:
  static constexpr size_t kHugePage = size_t{2} << 20;
  static constexpr size_t kSmallArena = size_t{256} << 10;

  void grow(size_t bytes) {
    const bool large = held_bytes_ + bytes > kSmallArena;
    if (large) bytes = (std::max(bytes, 16 * kHugePage) + kHugePage - 1) / kHugePage * kHugePage;
    void* block = large ? std::aligned_alloc(kHugePage, bytes) : std::malloc(bytes);
    if (block == nullptr) throw std::bad_alloc();
    blocks_.emplace_back(block, std::free);
    if (large) madvise(block, bytes, MADV_HUGEPAGE);
    held_bytes_ += bytes;
    room_ = {static_cast<T*>(block), bytes / sizeof(T)};
  }

  std::vector<std::unique_ptr<void, void (*)(void*)>> blocks_;
  std::span<T> room_;
  size_t held_bytes_ = 0;
};

}  // namespace hindsight
