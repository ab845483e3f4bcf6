#include "collector/launcher/timeline.h"

#include "formats/facts.h"

namespace hindsight::launcher {

void Timeline::add_dropped(const std::string& text, int64_t events,
                           std::optional<std::pair<int64_t, int64_t>> realtimes, int64_t pid) {
  if (realtimes && (since_zero(realtimes->second) < window.options().delay_ns ||
                    since_zero(realtimes->first) >= window.end())) {
    return;
  }
  hind::Gap& gap = add_gap(batch.facts, hind::Gap::DROPPED, text, events);
  if (pid != kMissing) gap.set_pid(pid);
  if (!realtimes) return;
  gap.set_start_ns(since_zero(realtimes->first));
  gap.set_end_ns(since_zero(realtimes->second));
}

}  // namespace hindsight::launcher
