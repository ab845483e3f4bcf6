#pragma once

#include "collector/launcher/spool_reader.h"
#include "collector/launcher/timeline.h"

namespace hindsight::launcher {

// Finds what turns the window on and off in one spool. It reads ahead of the decoders, because a trigger
// decides about the events of other threads and processes too.
class Triggers {
 public:
  explicit Triggers(Timeline& timeline) : timeline_(timeline) {}

  void read_ahead(SpoolReader& spool);

 private:
  void add(const Record& record, int64_t pid, int64_t& tid);

  Timeline& timeline_;

  // A span's end can be read before its start, which then comes in the same round or the next.
  std::array<std::vector<spool::Moment>, 2> span_ends_;
};

}  // namespace hindsight::launcher
