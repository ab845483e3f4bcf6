#pragma once

#include <map>
#include <vector>

#include "analyzer/origins.h"

namespace hindsight {

// One physical GPU, as one origin used it.
struct GpuActivity {
  size_t origin = 0;
  int64_t ordinal = 0;
  hind::Device device;  // Empty if the input does not describe it.
  Interval span;        // From its first kernel, copy or memset to its last.
  int64_t busy = 0;     // The union of those.
  int64_t kernels = 0;  // These four are sums of durations, which can overlap.
  int64_t copies = 0;
  int64_t memsets = 0;
  int64_t graphs = 0;  // Launches timed as a whole, which `span` and `busy` leave out.
};

class GpuActivitySink final : public Sink {
 public:
  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // Processes that know one GPU by different ordinals are joined by its UUID.
  std::vector<GpuActivity> finish(const std::vector<Origin>& origins);

 private:
  struct Work {
    GpuActivity totals;
    std::vector<Interval> intervals;

    void add(const Work& other);
  };

  // By origin, pid and ordinal.
  using WorkByDevice = std::map<std::array<int64_t, 3>, Work>;

  WorkByDevice work_;
};

}  // namespace hindsight
