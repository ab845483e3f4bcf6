#include "analyzer/logs/episodes.h"

#include <algorithm>

#include "analyzer/logs/run_clock.h"

namespace hindsight::logs {
namespace {

constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;

// Logs that have whole seconds, or take the time on receipt, disagree by this much.
constexpr int64_t kSameMoment = 2 * kSecond;

using ByRule = std::map<const LogRule*, std::vector<Episode*>>;

// When each machine last booted, by origin and host.
using LastBoots = std::map<std::pair<uint32_t, std::string>, LogTime>;

LastBoots last_boots(const Scan& scan, const std::vector<Origin>& origins) {
  LastBoots boots;
  const auto add = [&](uint32_t origin, const std::string& host, const LogTime& began) {
    LogTime& latest = boots[{origin, host}];
    if (began.unix_ns > latest.unix_ns) latest = began;
  };
  for (const Stream& stream : scan.streams) {
    // Logs in one archive that name no host can be from different machines.
    if (!stream.host.empty()) add(stream.origin, stream.host, stream.boots.began());
  }
  for (uint32_t at = 0; at < origins.size(); ++at) {
    if (const auto time = RunClock(origins[at]).boot_time(); time && origins[at].is_logs())
      boots[{at, origins[at].facts.run().host()}] = {.unix_ns = time};
  }
  return boots;
}

// As `journalctl -r` prints it. Then the order of lines tells neither the latest boot nor what mended what.
bool runs_backwards(const Stream& stream) {
  return stream.first.unix_ns && stream.last.unix_ns &&
         *stream.first.unix_ns > *stream.last.unix_ns + kSameMoment;
}

Period period_of(const Incident& incident, const LastBoots& last_boots) {
  const Stream& stream = *incident.stream;
  if (stream.is_recorded()) return Period::current;
  if (!stream.boot.empty()) return stream.boot == "0" ? Period::current : Period::history;
  if (runs_backwards(stream)) return Period::unknown;
  if (incident.boot < stream.boots.boot()) return Period::history;
  const auto boot = last_boots.find({stream.origin, stream.host});
  if (boot != last_boots.end() && boot->second.unix_ns && incident.last.unix_ns) {
    const int64_t doubt = boot->second.zone_assumed == incident.last.zone_assumed ? kSameMoment : kWidestZone;
    return *incident.last.unix_ns + doubt < *boot->second.unix_ns ? Period::history : Period::current;
  }
  return stream.boots.sees_boots() && incident.from_kernel ? Period::current : Period::unknown;
}

bool in_different_boots(const Episode& left, const Episode& right) {
  if (left.stream == right.stream) return left.boot != right.boot;
  if (!left.stream->boot.empty() && !right.stream->boot.empty())
    return left.stream->boot != right.stream->boot;
  return left.stream->origin == right.stream->origin && left.period != right.period &&
         left.period != Period::unknown && right.period != Period::unknown;
}

// Each recording has a clock of its own.
std::optional<int64_t> between(const Episode& left, LogTime from, const Episode& right, const LogTime& to) {
  if (left.stream->origin != right.stream->origin) from.own_ns.reset();
  return time_between(from, to);
}

// The end of the line, which no prefix changes.
std::string_view tail_of(std::string_view text) {
  constexpr size_t kTail = 24;
  return text.substr(text.size() - std::min(text.size(), kTail));
}

bool is_same_event(const Episode& kept, const Episode& other) {
  if (kept.stream == other.stream || kept.key != other.key || !kept.from_kernel || !other.from_kernel)
    return false;
  if (kept.gpu != other.gpu || !may_share_machine(kept, other) || in_different_boots(kept, other))
    return false;
  const std::string_view pid = kept.fields.first("pid");
  if (kept.rule->culprit == Culprit::program && pid != other.fields.first("pid")) return false;
  const auto gap = between(kept, kept.last, other, other.first);
  const auto gap_back = between(other, other.last, kept, kept.first);
  if (gap && gap_back && *gap <= kSameMoment && *gap_back <= kSameMoment) return true;
  if (tail_of(kept.text) != tail_of(other.text) || kept.lines != other.lines) return false;
  const auto shift = between(kept, kept.first, other, other.first);
  if (!shift) return !pid.empty() || kept.stream->origin == other.stream->origin;
  // A wrong guess at a time zone moves a log by a whole number of quarter hours.
  return (kept.first.zone_assumed || other.first.zone_assumed) &&
         std::abs(*shift) <= kWidestZone + kSameMoment &&
         (std::abs(*shift) + kSameMoment) % (15 * kMinute) <= 2 * kSameMoment;
}

void merge(Episode& kept, const Episode& other) {
  for (const auto time : {&Incident::first, &Incident::last}) {
    const LogTime& theirs = other.*time;
    LogTime& ours = kept.*time;
    if (theirs.unix_ns && (!ours.unix_ns || (ours.zone_assumed && !theirs.zone_assumed)))
      ours = {theirs.unix_ns, ours.uptime_ns, ours.own_ns, theirs.year_assumed, theirs.zone_assumed};
    if (!ours.uptime_ns) ours.uptime_ns = theirs.uptime_ns;
  }
  kept.lines = std::max(kept.lines, other.lines);
  kept.fields.add(other.fields);
  kept.recorded |= other.recorded;
  if (kept.period == Period::unknown || other.period == Period::history) kept.period = other.period;
  if (kept.host.empty()) kept.host = other.host;
  if (kept.driver.empty()) kept.driver = other.driver;
}

bool fixes(const Episode& clue, const Episode& problem) {
  if (!may_share_machine(clue, problem)) return false;
  // Loading the old module again does not mend a mismatch.
  const std::string_view library = problem.fields.first("library");
  const auto is_library = [&](const std::string& driver) { return driver.starts_with(library); };
  if (!library.empty() && std::ranges::none_of(clue.fields.all("driver"), is_library)) return false;
  const Stream& ours = *problem.stream;
  const Stream& theirs = *clue.stream;
  const bool same_log =
      ours.origin == theirs.origin && ours.file == theirs.file && ours.section == theirs.section;
  if (clue.last.unix_ns && problem.last.unix_ns && (&ours != &theirs || runs_backwards(ours)))
    return *clue.last.unix_ns > *problem.last.unix_ns;
  if (same_log && !ours.is_recorded()) return clue.last_line > problem.last_line;
  if (ours.origin != theirs.origin) return false;
  if (ours.is_recorded()) return clue.last.own_ns > problem.last.own_ns;
  return problem.period == Period::history && clue.period == Period::current;
}

// Whether it is one rank's view of a failure that can be on any host of the job.
bool spans_hosts(const Episode& effect) {
  return lists("nccl-timeout nccl-stuck nccl-peer-gone nccl-failed rank-failed", effect.rule->id);
}

bool explains(const Episode& cause, const Episode& effect) {
  if (!cause.gpu.empty() && !effect.gpu.empty() && cause.gpu != effect.gpu) return false;
  if (cause.is_outside() && !effect.is_outside()) return false;
  if (!spans_hosts(effect) && !may_share_machine(cause, effect)) return false;
  if (in_different_boots(cause, effect) || (cause.rule == effect.rule && cause.key == effect.key))
    return false;
  if (cause.fix != nullptr && !fixes(*cause.fix, effect)) return false;
  const std::string_view pid = cause.fields.first("pid");
  const std::string_view other_pid = effect.fields.first("pid");
  if (cause.rule->culprit == Culprit::program && !pid.empty() && !other_pid.empty() && pid != other_pid)
    return false;
  if (cause.rule == effect.rule && cause.first_line > effect.first_line) return false;

  const bool in_kernel = cause.from_kernel && effect.from_kernel;
  const auto lead = between(cause, cause.first, effect, effect.first);
  const auto gap = between(cause, cause.last, effect, effect.first);
  if (!lead || !gap) {
    const bool same_file =
        cause.stream->origin == effect.stream->origin && cause.stream->file == effect.stream->file;
    return (same_file && cause.stream->section == effect.stream->section) ||
           (cause.period != Period::history &&
            (cause.stream->origin == effect.stream->origin || cause.from_kernel || spans_hosts(effect)));
  }
  // A watchdog waits for up to half an hour, and a program's clock need not agree with the kernel's.
  if (*lead < (in_kernel ? -kSecond : -kMinute)) return false;
  return cause.rule->lasts || *gap <= (in_kernel ? kMinute : kHour);
}

const Episode* root_of(const Episode* episode) {
  while (episode->cause != nullptr) episode = episode->cause;
  return episode;
}

void find_fixes(const ByRule& by_rule) {
  for (const auto& [rule, episodes] : by_rule) {
    const auto clues = rule->fixed_by.empty() ? by_rule.end() : by_rule.find(&log_rule(rule->fixed_by));
    if (clues == by_rule.end()) continue;
    for (Episode* problem : episodes) {
      const auto fix =
          std::ranges::find_if(clues->second, [&](const Episode* it) { return fixes(*it, *problem); });
      if (fix != clues->second.end()) problem->fix = *fix;
    }
  }
}

void find_causes(const ByRule& by_rule) {
  for (const auto& [cause_rule, causes] : by_rule) {
    for (const auto& [effect_rule, effects] : by_rule) {
      if (!lists(cause_rule->explains, effect_rule->id)) continue;
      for (Episode* effect : effects) {
        if (effect->cause != nullptr) continue;
        const auto cause = std::ranges::find_if(
            causes, [&](const Episode* it) { return explains(*it, *effect) && root_of(it) != effect; });
        if (cause != causes.end()) effect->cause = *cause;
      }
    }
  }
}

// Gives a recording's lines Unix times, so that other logs can be compared.
void complete_recorded(Episode& episode, const RunClock& clock) {
  episode.recorded = true;
  for (LogTime* time : {&episode.first, &episode.last}) {
    if (time->own_ns) time->unix_ns = clock.to_unix(*time->own_ns);
  }
  episode.from_kernel |= episode.stream->section == "nvml";
}

}  // namespace

bool may_share_machine(const Episode& left, const Episode& right) {
  return left.host.empty() || right.host.empty() || same_host(left.host, right.host);
}

std::deque<Episode> episodes_of(const Scan& scan, const std::vector<Origin>& origins) {
  const LastBoots boots = last_boots(scan, origins);
  const std::vector<RunClock> clocks(origins.begin(), origins.end());
  std::deque<Episode> episodes;
  ByRule by_rule;
  for (const Incident& incident : scan.incidents) {
    const Stream& stream = *incident.stream;
    const Origin& origin = origins[stream.origin];
    Episode episode{incident, stream.is_recorded() ? origin.facts.run().host() : stream.host,
                    period_of(incident, boots)};
    if (stream.is_recorded()) complete_recorded(episode, clocks[stream.origin]);
    std::vector<Episode*>& alike = by_rule[incident.rule];
    const auto repeats_kernel_log = [&](const Episode* it) {
      return stream.section == "nvml" && it->stream->origin == stream.origin && it->stream != &stream &&
             it->key == episode.key && (it->device == episode.device || it->device == kMissing);
    };
    if (std::ranges::any_of(alike, repeats_kernel_log)) continue;
    const auto same = episode.is_clue() ? alike.end() : std::ranges::find_if(alike, [&](const Episode* it) {
      return is_same_event(*it, episode);
    });
    if (same != alike.end()) {
      merge(**same, episode);
    } else {
      alike.push_back(&episodes.emplace_back(std::move(episode)));
    }
  }
  find_fixes(by_rule);
  for (Episode& episode : episodes) episode.standing = standing_of(episode, origins, clocks);
  find_causes(by_rule);
  for (Episode& episode : episodes) {
    if (episode.cause != nullptr) episode.cause = root_of(&episode);
    if (episode.fix != nullptr) episode.period = Period::fixed;
  }
  return episodes;
}

}  // namespace hindsight::logs
