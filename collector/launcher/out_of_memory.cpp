#include "collector/launcher/out_of_memory.h"

#include <csignal>

#include "collector/launcher/child.h"
#include "formats/facts.h"

namespace hindsight::launcher {

void OutOfMemoryWatch::tick() {
  const OutOfMemoryKills kills = out_of_memory_kills();
  if (seen_.in_own_group && kills.in_own_group > seen_.in_own_group) last_in_own_group_ = Clock::now();
  if (seen_.on_machine && kills.on_machine > seen_.on_machine) last_on_machine_ = Clock::now();
  seen_ = kills;
}

void OutOfMemoryWatch::explain(const hind::Ending& ending, hind::Facts& facts) {
  // A victim with much memory takes a while to go.
  constexpr std::chrono::seconds kLongestDeath(20);
  tick();
  const auto just_now = [&](auto time) { return time && Clock::now() - *time < kLongestDeath; };
  const bool killed = ending.signal() == SIGKILL || ending.exit_status() == kSignalStatusBase + SIGKILL;
  const auto note = [&](hind::Note::Severity severity, const std::string& text) {
    add_note(
        facts, severity, "out-of-memory", text,
        "This is host memory, not GPU memory. Use less, or raise the job's limit. `dmesg` names the victim.");
  };
  if (killed && just_now(last_in_own_group_)) {
    note(hind::Note::ERROR,
         "The out-of-memory killer struck in the program's control group as the program died.");
  } else if (killed && !seen_.in_own_group && just_now(last_on_machine_)) {
    note(hind::Note::ERROR,
         "The out-of-memory killer struck on this machine as the program died, so it is the likely cause.");
  } else if (last_in_own_group_) {
    note(hind::Note::WARNING, "The out-of-memory killer ended a process in the program's control group.");
  }
}

}  // namespace hindsight::launcher
