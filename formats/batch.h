#pragma once

#include <array>

#include "formats/definitions.h"
#include "formats/events.h"

namespace hindsight {

inline constexpr size_t kKindCount = hind::Kind_ARRAYSIZE;

// A batch of this many events makes a segment of about a megabyte.
inline constexpr size_t kFullBatchEvents = 200'000;

// The unit that every source gives and every sink takes. Its ids refer to its own definitions
// alone, so batches can be made, stored, lost and analysed independently.
struct Batch {
  uint32_t origin = 0;
  Definitions definitions;
  std::array<Events, kKindCount> tables;
  hind::Facts facts;

  Events& operator[](Kind kind) { return tables[kind]; }
  const Events& operator[](Kind kind) const { return tables[kind]; }

  size_t event_count() const;
  bool empty() const;

  // Whether it has enough events or text to be written as a segment.
  bool full() const;

  // Adds the events and facts of another batch of the same origin.
  void append(const Batch& other);

  // Keeps the memory for reuse.
  void clear();
};

}  // namespace hindsight
