#include "analyzer/diff/summarise.h"

#include <fmt/format.h>

#include <mutex>
#include <set>

#include "analyzer/diff/faults.h"
#include "analyzer/diff/logged_state.h"
#include "analyzer/diff/strata.h"
#include "analyzer/diff/summary_file.h"
#include "analyzer/diff/totals.h"
#include "analyzer/kernels/counter_summary.h"
#include "analyzer/timeline/timeline_sink.h"
#include "analyzer/totals.h"
#include "formats/privacy.h"
#include "formats/summary_attachment.h"

namespace hindsight::diff {
namespace {

// Keeps each origin's counters apart, and costs nothing for an origin that has none.
class CounterSink final : public Sink {
 public:
  Needs needs() const override { return ProfileSink(options()).needs(); }

  Commit consume(const Batch& batch) override {
    if (batch[hind::KERNEL_COUNTER].rows == 0) return {};
    std::unique_lock lock(mutex_);
    ProfileSink& sink = sinks_.try_emplace(batch.origin, options()).first->second;
    lock.unlock();
    return sink.consume(batch);
  }

  std::map<std::string, Counters> take(uint32_t origin, const std::vector<Origin>& origins) {
    const auto entry = sinks_.extract(origin);
    return entry ? counters_by_kernel(entry.mapped().finish(origins)) : std::map<std::string, Counters>();
  }

 private:
  static ProfileOptions options() { return {.launches = false}; }

  std::mutex mutex_;
  std::map<uint32_t, ProfileSink> sinks_;
};

std::string gpu_models(const Timeline& timeline) {
  std::set<std::string> models;
  for (const Lane& lane : timeline.lanes) {
    models.insert(lane.device.name());
    // ROCm traces number devices differently in events and in properties, so any of them may be the one.
    if (!lane.has_work() || lane.device.has_ordinal()) continue;
    for (const hind::Device& device : timeline.source.facts.device()) models.insert(device.name());
  }
  models.erase("");
  return fmt::format("{}", fmt::join(models, kValueSeparator));
}

// A counter report keeps the profiler's own command line, where even the name of the output differs.
bool is_profilers(const std::vector<std::string>& command) {
  if (command.empty()) return false;
  const std::string program = command[0].substr(command[0].find_last_of("/\\") + 1);
  return program == "ncu" || program == "ncu.exe" || program.starts_with("nv-nsight-cu-cli");
}

std::map<std::string, std::string> settings_of(const Timeline& timeline) {
  hind::Run run = timeline.source.facts.run();
  std::map<std::string, std::string> settings;
  for (const hind::Setting& setting : timeline.source.facts.environment())
    settings[setting.key()] = mask_secrets(setting.value());
  const std::vector<std::string> command = mask_command({run.command().begin(), run.command().end()});
  run.mutable_command()->Assign(command.begin(), command.end());
  settings[is_profilers(command) ? "profiler_command" : "command"] = command_text(run);
  settings["gpu"] = gpu_models(timeline);
  settings["host"] = run.host();
  settings["recorder"] = run.recorder();
  if (run.has_world_size()) settings["world_size"] = std::to_string(run.world_size());
  std::erase_if(settings, [](const auto& it) { return it.second.empty(); });
  return settings;
}

Recording recording_of(const Timeline& timeline) {
  const hind::Facts& facts = timeline.source.facts;
  const hind::Run& run = facts.run();
  Recording recording{
      .run_id = run.id(),
      .rank = run.has_rank() ? std::max(run.rank(), kMissing) : kMissing,
      .world_size = run.has_world_size() ? std::max(run.world_size(), kMissing) : kMissing,
      .settings = settings_of(timeline),
      .faults = faults_of(timeline),
      .ending_known = facts.has_ending(),
      .in_child = works_in_child(timeline),
      .partial = timeline.source.has_note("part-of-run") || timeline.source.has_note("keep-last"),
      .simulated = timeline.source.has_note("simulated")};
  tally_lanes(timeline, recording);
  uint64_t times = 0;
  for (const Work& work : timeline.work)
    times = times * 31 + work.start + 3 * static_cast<uint64_t>(work.end);
  const Interval& extent = timeline.source.activity;
  recording.fingerprint = fmt::format(
      "{:016x}", hash_bytes(fmt::format("{} {} {} {} {} {} {}", run.id(), run.host(), recording.rank,
                                        run.time_zero_ns(), extent.begin, extent.end, times)));
  return recording;
}

// A recording that died before its first event is still a run.
bool is_of_a_program(const Recording& recording) {
  return !recording.gpus.empty() || !recording.faults.empty() || recording.settings.contains("command") ||
         recording.rank != kMissing;
}

// A file that was copied or compressed is no second run: it would make the noise look like none.
std::vector<Recording> without_copies(std::vector<Recording> recordings) {
  const auto content = [](Recording it) {
    it.file.clear();
    return summary_text({&it, 1});
  };
  std::vector<Recording> distinct;
  std::map<std::string, size_t> place_of_fingerprint;
  for (Recording& recording : recordings) {
    const auto [first, is_new] = place_of_fingerprint.try_emplace(recording.fingerprint, distinct.size());
    if (!is_new && content(distinct[first->second]) == content(recording)) {
      distinct[first->second].copies.push_back(recording.file);
    } else {
      distinct.push_back(std::move(recording));
    }
  }
  return distinct;
}

}  // namespace

std::vector<Recording> summarise(const Reader& read) {
  std::map<uint32_t, Recording> by_origin;
  std::map<uint32_t, Interval> activity;
  std::map<uint32_t, int64_t> last_work;
  TimelineSink timelines([&](const Timeline& timeline) {
    if (is_telemetry_log(timeline.source)) return;
    by_origin[timeline.origin] = recording_of(timeline);
    activity[timeline.origin] = timeline.source.activity;
    if (by_origin[timeline.origin].in_child) last_work[timeline.origin] = last_work_time(timeline);
  });
  TotalsSink totals;
  TelemetryLogSink telemetry;
  CounterSink counters;
  PrintedFaultSink output;
  OriginSink origin_sink(OriginSink::Depth::facts_only);
  std::vector<Origin> origins = read(origin_sink, {&timelines, &counters, &totals, &telemetry, &output});
  for (const auto& [origin, printed] : output.finish()) {
    if (!by_origin.contains(origin) || !by_origin[origin].faults.empty()) continue;
    Recording& recording = by_origin[origin];
    if (!printed.fatal.empty()) {
      recording.faults = {printed.fatal};
    } else if (recording.in_child && printed.last_time > last_work[origin]) {
      recording.faults = {printed.last};
    }
  }
  const std::vector<TelemetryLog> telemetry_logs = telemetry.finish();
  for (auto& [id, recording] : by_origin) {
    if (is_only_totals(recording)) fill_with_totals(totals.by_origin[id], recording);
  }

  std::set<std::string> seen;
  for (const auto& [origin, recording] : by_origin) seen.insert(recording.fingerprint);
  std::vector<Recording> recordings;
  for (auto& [id, recording] : by_origin) {
    Origin& origin = origins[id];
    const auto& attachments = origin.facts.attachment();
    if (!attachments.empty() && attachments[0].name() == kSummaryAttachment) {
      std::vector<Recording> stored = parse_summary(attachments[0].data(), origin.file);
      hind::Facts().Swap(&origin.facts);
      std::erase_if(stored, [&](const Recording& it) { return seen.contains(it.fingerprint); });
      for (Recording& it : stored) {
        seen.insert(it.fingerprint);
        it.file = fmt::format("{} ({})", origin.file, it.file);
        recordings.push_back(std::move(it));
      }
    } else if (is_of_a_program(recording)) {
      recording.file = origin.file;
      recording.counters = counters.take(id, origins);
      origin.activity = activity[id];
      add_logged_state(telemetry_logs, origins, origin, recording);
      recordings.push_back(std::move(recording));
    }
  }
  return without_copies(std::move(recordings));
}

bool are_only_logs(const std::vector<Recording>& side) {
  return std::ranges::all_of(side, &Recording::is_only_logs);
}

}  // namespace hindsight::diff
