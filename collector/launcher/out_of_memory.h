#pragma once

#include <chrono>

#include "collector/launcher/linux_host.h"
#include "formats/capture.pb.h"

namespace hindsight::launcher {

// Tells a SIGKILL from the out-of-memory killer apart from others. The kernel names its victims only in
// its log, which few may read, so this goes by when its counters rose.
class OutOfMemoryWatch {
 public:
  // Call a few times a second.
  void tick();

  // Adds the note `out-of-memory` if there is cause.
  void explain(const hind::Ending& ending, hind::Facts& facts);

 private:
  using Clock = std::chrono::steady_clock;

  OutOfMemoryKills seen_ = out_of_memory_kills();
  std::optional<Clock::time_point> last_in_own_group_;
  std::optional<Clock::time_point> last_on_machine_;
};

}  // namespace hindsight::launcher
