#include "analyzer/origins.h"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <numeric>

#include "analyzer/job_grouping.h"
#include "analyzer/telemetry_logs.h"
#include "analyzer/units.h"
#include "formats/facts.h"
#include "formats/summary_attachment.h"

namespace hindsight {
namespace {

bool is_activity(size_t kind) {
  constexpr std::array kKinds{hind::KERNEL,       hind::COPY,        hind::MEMSET, hind::GRAPH,
                              hind::RUNTIME_CALL, hind::DRIVER_CALL, hind::RANGE,  hind::SPAN,
                              hind::OPERATOR,     hind::MARK};
  return std::ranges::find(kKinds, kind) != kKinds.end();
}

// A trace of some other program has slices of no known kind, and its marks say nothing of when it began.
bool is_only_slices_and_marks(const Origin& origin) {
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    if (kind != hind::MARK && is_activity(kind) && origin.events[kind] > 0) return false;
  }
  return origin.events[hind::OTHER] > 0;
}

// What to add to each origin's times to put a run on one clock. Where some origin's clock is not
// tied to Unix time, all are taken to have started together.
std::vector<__int128> clock_offsets(const std::vector<Origin>& origins, const std::vector<size_t>& run) {
  const bool all_tied =
      std::ranges::all_of(run, [&](size_t at) { return origins[at].facts.run().has_time_zero_ns(); });
  std::vector<__int128> offsets;
  __int128 earliest = __int128{1} << 100;
  for (const size_t at : run) {
    const int64_t start = origins[at].zero();
    offsets.push_back(all_tied ? origins[at].facts.run().time_zero_ns() : -__int128{start});
    if (start != Interval().begin) earliest = std::min(earliest, offsets.back() + start);
  }
  for (__int128& offset : offsets) offset -= earliest;
  return offsets;
}

// A telemetry log takes the window of the run that it was written during, and otherwise counts from its own
// start.
Interval window_of_log(const std::vector<Origin>& origins, size_t at, const std::vector<Interval>& windows,
                       Interval offsets) {
  const Origin& log = origins[at];
  const auto moved = [](Interval time, __int128 by) {
    return Interval{clamped(time.begin + by), clamped(time.end + by)};
  };
  for (size_t other = 0; other < origins.size() && log.facts.run().has_time_zero_ns(); ++other) {
    const Origin& run = origins[other];
    if (run.is_logs() || !run.facts.run().has_time_zero_ns() || !run.activity.known()) continue;
    const __int128 shift = __int128{run.facts.run().time_zero_ns()} - log.facts.run().time_zero_ns();
    const Interval activity = moved(run.activity, shift);
    if (activity.begin <= log.extent.end && activity.end >= log.extent.begin)
      return moved(windows[other], shift);
  }
  return moved(offsets, log.zero());
}

}  // namespace

Origin survey(const Batch& batch) {
  Origin part;
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    const Events& table = batch.tables[kind];
    Interval extent;
    int64_t unfinished = 0;
    for (size_t row = 0; row < table.rows; ++row) {
      const int64_t duration = table.duration[row];
      unfinished += duration == kUnfinished ? 1 : 0;
      if (duration >= kUnfinished) extent.cover({table.start[row], end_of(table.start[row], duration)});
    }
    part.events[kind] = static_cast<int64_t>(table.rows);
    part.unfinished[kind] = unfinished;
    part.extent.cover(extent);
    if (is_activity(kind)) part.activity.cover(extent);
  }
  return part;
}

void Origin::add(const hind::Facts& more, const Origin& surveyed) {
  const int known_pieces = facts.attachment_size();
  concatenate_facts(facts, more);
  for (int at = known_pieces; at < facts.attachment_size(); ++at) {
    hind::Attachment& piece = *facts.mutable_attachment(at);
    if (piece.name() != kSummaryAttachment) std::string().swap(*piece.mutable_data());
  }
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    events[kind] += surveyed.events[kind];
    unfinished[kind] += surveyed.unfinished[kind];
  }
  extent.cover(surveyed.extent);
  activity.cover(surveyed.activity);
}

int64_t Origin::event_count() const { return std::accumulate(events.begin(), events.end(), int64_t{0}); }

int64_t Origin::zero() const {
  const int64_t first = activity.known() && !is_only_slices_and_marks(*this) ? activity.begin : extent.begin;
  return facts.run().has_start_ns() ? std::min(first, facts.run().start_ns()) : first;
}

bool Origin::is_logs() const {
  const std::string content = setting("content");
  return content == "logs" || content == "telemetry" || !setting("bundle").empty();
}

bool Origin::has_timeline() const { return setting("timeline") != "none"; }

std::string Origin::setting(std::string_view key) const {
  const auto found = std::ranges::find(facts.environment(), key, &hind::Setting::key);
  return found == facts.environment().end() ? "" : found->value();
}

bool Origin::has_note(std::string_view id) const {
  return std::ranges::count(facts.note(), id, &hind::Note::id) > 0;
}

bool Origin::ended_abnormally() const {
  return facts.ending().has_signal() || facts.ending().exit_status() != 0;
}

const hind::Device* Origin::device(int64_t pid, int64_t ordinal) const {
  const hind::Device* shared = nullptr;
  for (const hind::Device& device : facts.device()) {
    if (device.ordinal() != ordinal) continue;
    if (device.pid() == pid) return &device;
    if (device.pid() == kMissing) shared = &device;
  }
  return shared;
}

Needs OriginSink::needs() const {
  Needs needs;
  for (size_t kind = 0; kind < kKindCount && depth_ == Depth::survey_events; ++kind) {
    needs.add(static_cast<Kind>(kind), {hind::START, hind::DURATION});
  }
  return needs;
}

Sink::Commit OriginSink::consume(const Batch& batch) {
  return [this, &batch, part = depth_ == Depth::survey_events ? survey(batch) : Origin()] {
    origins_.resize(std::max<size_t>(origins_.size(), batch.origin + 1));
    origins_[batch.origin].add(batch.facts, part);
  };
}

std::vector<Origin> OriginSink::finish() {
  for (Origin& origin : origins_) {
    settle_facts(origin.facts);
    if (origin.activity.known() && is_only_slices_and_marks(origin)) origin.activity = origin.extent;
  }
  return std::move(origins_);
}

std::string ending_text(const hind::Ending& ending) {
  if (ending.has_signal()) {
    const char* name = sigabbrev_np(ending.signal());
    return fmt::format("killed by signal {}{}{}", ending.signal(),
                       name != nullptr ? fmt::format(" (SIG{}, {})", name, sigdescr_np(ending.signal())) : "",
                       ending.core_dumped() ? ", core dumped" : "");
  }
  return ending.has_exit_status() ? fmt::format("exited with status {}", ending.exit_status()) : "";
}

std::string gap_text(const hind::Gap& gap, const Origin& origin) {
  if (!gap.has_start_ns() || !gap.has_end_ns() || !origin.extent.known()) return gap.text();
  const int64_t run_start = std::min(origin.zero(), gap.start_ns());
  const auto into_run = [&](int64_t time) { return duration_text(Interval{run_start, time}.length()); };
  return fmt::format("{} That affects {} to {} of the run.", gap.text(), into_run(gap.start_ns()),
                     into_run(gap.end_ns()));
}

std::string command_text(const hind::Run& run) {
  std::vector<std::string> words;
  for (const std::string& argument : run.command()) {
    if (!argument.empty() && argument.find_first_of(" \t\n'\"\\$`|&;<>()#") == std::string::npos) {
      words.push_back(argument);
      continue;
    }
    std::string& word = words.emplace_back("'");
    for (const char c : argument) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    word += '\'';
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::vector<std::vector<size_t>> group_into_runs(const std::vector<Origin>& origins) {
  // Ranks that are recorded separately have ids of their own, so an id groups origins only where several
  // share it.
  std::map<std::string, size_t> id_uses;
  for (const Origin& origin : origins) ++id_uses[origin.facts.run().id()];
  JobGrouping jobs;
  std::map<std::tuple<std::string, int64_t, size_t>, size_t> run_with_key;
  std::vector<std::vector<size_t>> runs;
  for (size_t at = 0; at < origins.size(); ++at) {
    if (origins[at].is_logs()) continue;
    const hind::Run& run = origins[at].facts.run();
    std::tuple<std::string, int64_t, size_t> key{"", kMissing, at};
    if (!run.id().empty() && id_uses[run.id()] > 1) {
      key = {run.id(), 0, 0};
    } else if (run.has_rank()) {
      key = {"", 0, jobs.add(origins[at])};
    }
    const auto [entry, is_new] = run_with_key.try_emplace(key, runs.size());
    if (is_new) runs.emplace_back();
    runs[entry->second].push_back(at);
  }
  if (runs.empty() && !origins.empty()) {
    runs.emplace_back(origins.size());
    std::iota(runs.front().begin(), runs.front().end(), 0);
  }
  return runs;
}

std::vector<Interval> windows_after_start(const std::vector<Origin>& origins, Interval offsets) {
  std::vector<Interval> windows(origins.size());
  for (const std::vector<size_t>& run : group_into_runs(origins)) {
    const std::vector<__int128> shifts = clock_offsets(origins, run);
    for (size_t at = 0; at < run.size(); ++at) {
      windows[run[at]] = {clamped(offsets.begin - shifts[at]), clamped(offsets.end - shifts[at])};
    }
  }
  for (size_t at = 0; at < origins.size(); ++at) {
    if (is_telemetry_log(origins[at]) && !windows[at].known())
      windows[at] = window_of_log(origins, at, windows, offsets);
  }
  return windows;
}

}  // namespace hindsight
