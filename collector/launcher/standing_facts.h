#pragma once

#include "formats/capture.pb.h"

namespace hindsight::launcher {

// The facts that must be said again when the segments that held them are gone. Memory is bounded: in a
// crowd, threads and processes that have ended are forgotten, and so are the oldest notes and gaps.
class StandingFacts {
 public:
  void add(const hind::Facts& facts);

  // Without the gaps that ended before `since_ns`.
  hind::Facts since(int64_t since_ns);

 private:
  void thin_out();

  hind::Facts facts_;
  int entries_after_thinning_ = 0;
};

}  // namespace hindsight::launcher
