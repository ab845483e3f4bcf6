#include "collector/machine/host_sampler.h"

#include <algorithm>
#include <cmath>

#include "collector/machine/system_files.h"

namespace hindsight::machine {

std::optional<HostSampler::Ticks> HostSampler::read_ticks() {
  // The columns after these count guests' time a second time.
  enum Column { kUser = 1, kIdle = 4, kWaiting = 5, kStolen = 8 };
  const std::string stat = system_text("/proc/stat");
  const std::vector<std::string> words = split(stat.substr(0, stat.find('\n')), " ");
  if (words.size() <= kStolen || words[0] != "cpu") return std::nullopt;
  const auto column = [&](int at) { return static_cast<double>(leading_number(words[at]).value_or(0)); };
  Ticks ticks{.idle = column(kIdle), .waiting = column(kWaiting), .stolen = column(kStolen)};
  for (int at = kUser; at <= kStolen; ++at) ticks.total += column(at);
  return ticks;
}

std::vector<HostSample> HostSampler::sample() {
  std::vector<HostSample> samples;
  const std::optional<Ticks> now = read_ticks();
  // Fewer ticks would give little but 0% or 100%.
  constexpr double kFewestTicks = 10;
  const bool too_soon =
      now && before_ && now->total >= before_->total && now->total < before_->total + kFewestTicks;
  if (now && before_ && !too_soon && now->total > before_->total) {
    const auto since = [&](double Ticks::*column) { return *now.*column - *before_.*column; };
    const auto add = [&](const char* name, double ticks) {
      samples.push_back({name, std::round(std::clamp(ticks / since(&Ticks::total), 0.0, 1.0) * 1000) / 10});
    };
    add("host.cpu_percent",
        since(&Ticks::total) - since(&Ticks::idle) - since(&Ticks::waiting) - since(&Ticks::stolen));
    add("host.io_wait_percent", since(&Ticks::waiting));
    if (now->stolen > 0) add("host.cpu_stolen_percent", since(&Ticks::stolen));
  }
  if (now && !too_soon) before_ = now;

  const std::string meminfo = system_text("/proc/meminfo");
  const auto add_used = [&](const char* name, const char* total_key, const char* free_key) {
    const auto total = memory_field(meminfo, total_key);
    const auto free = memory_field(meminfo, free_key);
    if (total > 0 && free >= 0) samples.push_back({name, static_cast<double>(*total - *free)});
  };
  add_used("host.memory_used_bytes", "MemTotal", "MemAvailable");
  add_used("host.swap_used_bytes", "SwapTotal", "SwapFree");
  return samples;
}

}  // namespace hindsight::machine
