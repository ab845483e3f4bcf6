#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collector/spool/layout.h"
#include "collector/spool/records.h"

namespace hindsight::inject {

// Makes and maps this process's spool, or tells the launcher why it cannot and returns null. The
// mapping holds a lock on the file until the process ends or calls exec. No descriptor stays open.
spool::Layout* create_spool(const char* suffix = spool::kReadySuffix);

// Null, with errno set, on failure. Reserving the space now means that a full disk cannot raise
// SIGBUS later.
void* reserve_and_map(int descriptor, size_t bytes);

// The writing side of a spool. Any thread may use it.
class SpoolWriter {
 public:
  explicit SpoolWriter(spool::Layout& layout);

  spool::Layout& layout() { return layout_; }

  // Waits briefly if the spool is full and the launcher lives. After a wait in vain, nobody waits until a
  // chunk is free.
  std::optional<size_t> take_chunk();

  // Nothing if that would leave less than `spare` bytes for other names. One thread at a time.
  std::optional<spool::StoredName> store_name(std::string_view name, size_t spare);

  void count(spool::Loss loss, uint64_t number = 1) { layout_.losses[static_cast<size_t>(loss)] += number; }

  // Counts records that were dropped just now.
  void count_dropped(spool::Loss loss, uint64_t number = 1);

 private:
  std::optional<size_t> take_free_chunk();

  spool::Layout& layout_;
  const std::string folder_;
  std::atomic<bool> starved_ = false;
  size_t name_bytes_ = 0;
};

}  // namespace hindsight::inject
