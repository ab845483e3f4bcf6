#pragma once

#include <array>
#include <string>
#include <vector>

#include "analyzer/interval.h"
#include "formats/sink.h"

namespace hindsight {

// One recording on one host: usually one file.
struct Origin {
  std::string file;
  hind::Facts facts;

  // These are filled only when events are surveyed.
  std::array<int64_t, kKindCount> events{};
  std::array<int64_t, kKindCount> unfinished{};
  Interval extent;    // From the first event to the last, of any kind.
  Interval activity;  // The same for the program's own work, without counters, logs and overhead.

  // Takes in one batch, in the order of the source.
  void add(const hind::Facts& more, const Origin& surveyed);

  int64_t event_count() const;

  // Times shown to users count from here: the start of the recording, or else its first activity.
  int64_t zero() const;
  int64_t time_into_run(int64_t time) const { return Interval{zero(), time}.length(); }

  int64_t end_of_recording() const { return facts.run().has_end_ns() ? facts.run().end_ns() : extent.end; }

  // Whether it is logs or a bundle, and no run of a program.
  bool is_logs() const;

  // False for a counter report, whose kernels are merely laid end to end.
  bool has_timeline() const;

  // The value of a setting, or an empty string.
  std::string setting(std::string_view key) const;

  bool has_note(std::string_view id) const;
  bool ended_abnormally() const;
  bool complete() const { return !ended_abnormally() && facts.gap().empty(); }

  // The GPU that a process knows by this ordinal, or null.
  const hind::Device* device(int64_t pid, int64_t ordinal) const;
};

// The counts and extents of one batch.
Origin survey(const Batch& batch);

class OriginSink final : public Sink {
 public:
  enum class Depth { facts_only, survey_events };

  explicit OriginSink(Depth depth) : depth_(depth) {}

  Needs needs() const override;
  Commit consume(const Batch& batch) override;
  std::vector<Origin> finish();

 private:
  Depth depth_;
  std::vector<Origin> origins_;
};

// Such as "exited with status 3". Empty if it is not known.
std::string ending_text(const hind::Ending& ending);

// What was lost, and when in the run if that is known.
std::string gap_text(const hind::Gap& gap, const Origin& origin);

// The command line, quoted as a shell would need it.
std::string command_text(const hind::Run& run);

// Origins that share a run id, or are different ranks of one job, are one run. Gives each run's origins.
// Logs are in no run, unless there is nothing else: then they are one.
std::vector<std::vector<size_t>> group_into_runs(const std::vector<Origin>& origins);

// For each origin, the stretch of its own clock that lies `offsets` after the start of its run.
std::vector<Interval> windows_after_start(const std::vector<Origin>& origins, Interval offsets);

}  // namespace hindsight
