#include "analyzer/logs/standing.h"

#include "analyzer/logs/episodes.h"
#include "analyzer/logs/join.h"
#include "analyzer/units.h"

namespace hindsight::logs {
namespace {

// A job's watchdogs and its launcher go on writing for this long after one rank has stopped.
constexpr int64_t kAftermath = 3600 * kSecond;

bool is_of_another_host(const Episode& episode, const Origin& recording) {
  const std::string& host = recording.facts.run().host();
  // A job's output is from all its hosts, and a container has a name of its own.
  return episode.from_kernel && !episode.host.empty() && !host.empty() && !same_host(episode.host, host) &&
         recording.setting("container").empty();
}

// Whether a fault from before the run may still have been there, and have kept it from using a GPU.
bool may_have_lasted(const Episode& episode, const LogTime& last, const Origin& recording,
                     const RunClock& clock) {
  const bool ended_well = recording.facts.has_ending() && !recording.ended_abnormally();
  const bool rebooted = last.unix_ns && clock.boot_time() && *last.unix_ns < *clock.boot_time();
  return episode.rule->lasts && episode.fix == nullptr && episode.period != Period::history && !rebooted &&
         !ended_well && recording.events[hind::KERNEL] + recording.events[hind::GRAPH] == 0;
}

Standing standing_to(const Episode& episode, const RunClock& log, const Origin& recording,
                     const RunClock& clock) {
  if (is_of_another_host(episode, recording) && !is_gpu_fault(episode))
    return {Relation::outside, "on another host", INT64_MAX};
  if (is_during(episode, log, recording, clock)) return {};
  const LogTime last = dated(episode.last, episode, log);
  const std::optional<int64_t> begins = clock.distance_to(dated(episode.first, episode, log));
  const std::optional<int64_t> ends = clock.distance_to(last);
  if (!begins || !ends) return {};
  const auto [earliest, latest] = std::minmax(*begins, *ends);
  if (earliest <= 0 && latest >= 0) return {};
  const bool is_before = latest < 0;
  const int64_t distance = is_before ? -latest : earliest;
  const bool in_aftermath = !is_before && distance <= kAftermath;
  const bool may_be_in_another_zone = last.zone_assumed && distance <= kWidestZone;
  if (!episode.from_kernel && (in_aftermath || may_be_in_another_zone)) return {};
  const bool lasted = is_before && !is_of_another_host(episode, recording) &&
                      may_have_lasted(episode, last, recording, clock);
  return {lasted ? Relation::lasting : Relation::outside,
          duration_text(static_cast<double>(distance)) +
              (is_before ? " before the recording began" : " after the recording ended") +
              (may_be_in_another_zone ? ", if the log is in this machine's time zone" : ""),
          distance};
}

}  // namespace

LogTime dated(LogTime time, const Episode& episode, const RunClock& log) {
  if (time.unix_ns || !time.uptime_ns || episode.period == Period::history) return time;
  if (const std::optional<int64_t> moment = log.from_uptime(*time.uptime_ns))
    time.unix_ns = log.to_unix(*moment);
  return time;
}

Standing standing_of(const Episode& episode, const std::vector<Origin>& origins,
                     const std::vector<RunClock>& clocks) {
  if (episode.recorded || episode.is_clue()) return {};
  std::optional<Standing> closest;
  for (size_t at = 0; at < origins.size(); ++at) {
    if (origins[at].is_logs()) continue;
    Standing it = standing_to(episode, clocks[episode.stream->origin], origins[at], clocks[at]);
    if (it.relation == Relation::open) return it;
    if (!closest ||
        std::pair(it.relation, it.distance_ns) < std::pair(closest->relation, closest->distance_ns))
      closest = std::move(it);
  }
  return closest.value_or(Standing());
}

}  // namespace hindsight::logs
