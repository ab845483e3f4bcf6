#pragma once

// Where the time went, for any number of origins. Each timeline is reduced to a few figures as it passes.

#include <map>

#include "analyzer/finding.h"
#include "analyzer/job_grouping.h"
#include "analyzer/profile/bandwidth.h"
#include "analyzer/profile/collectives.h"
#include "analyzer/profile/gpu_state.h"
#include "analyzer/profile/last_moments.h"
#include "analyzer/profile/launch_queue.h"
#include "analyzer/profile/range_tree.h"
#include "analyzer/profile/study.h"

namespace hindsight {

// A place on the critical path, by the name of its work or call and of the range around it.
struct PathKey {
  Cause cause;
  Id name;
  Id scope;

  auto operator<=>(const PathKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

struct PathTotals {
  int64_t time = 0;
  int64_t count = 0;
};

struct StepSummary {
  Steps::Source source = Steps::Source::none;
  std::string name;
  int64_t count = 0;
  int64_t warm_up_count = 0;
  int64_t warm_up_excess = 0;
  int64_t outliers = 0;
  Distribution steady;
};

struct StepRow {
  size_t lane;
  int64_t number;
  int64_t start;  // Into the run.
  int64_t length;
  int64_t busy;
  int64_t launches;
  const char* phase;
  std::string remark;
};

// One GPU as one origin used it, or an origin with no GPU work.
struct LaneProfile {
  uint32_t origin = 0;
  int64_t ordinal = kMissing;
  int64_t pid = kMissing;
  std::optional<int64_t> rank;
  std::string gpu_name;
  bool has_work = false;
  int64_t window = 0;
  Breakdown breakdown;
  TimeByCause path;                                        // In the window.
  std::vector<std::pair<PathKey, int64_t>> longest_links;  // Of that path, apart from communication.
  StepSummary steps;
  LaunchQueue queue;
  MemoryPeaks memory;
};

// The lane on which a rule found the most at stake, and on how many it found anything.
struct LaneFinding {
  Finding finding;
  size_t lane = 0;
  int64_t lanes = 0;
};

class Profile {
 public:
  void add(const Timeline& timeline);
  void finish() { collectives.finish(); }

  // Such as "rank 3" or "GPU 1 of run.hind": as little as tells it from the other lanes.
  std::string lane_text(size_t lane, const std::vector<Origin>& origins) const;

  bool keeps_each_step = false;  // That list grows with the ranks, so it is kept only if asked for.

  std::vector<LaneProfile> lanes;  // Only those whose times are true.
  std::vector<StepRow> steps;
  TextPool names;
  std::map<PathKey, PathTotals> path;  // Summed over the lanes.
  RangeTree tree;
  Bandwidth bandwidth;
  Collectives collectives;  // Its standings are by lane.
  std::vector<LastMoments> processes;
  std::map<std::string, LaneFinding> findings;  // By id.

 private:
  size_t job_of(const Timeline& timeline);
  void add_path(const Study& study, LaneProfile& lane);
  void add_findings(const Study& study, const LaneProfile& lane);

  JobGrouping ranked_jobs_;
  std::map<std::tuple<std::string, int64_t, size_t>, size_t> jobs_;
};

}  // namespace hindsight
