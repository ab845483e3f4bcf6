#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "analyzer/document.h"
#include "analyzer/filter.h"
#include "analyzer/origins.h"

namespace hindsight {

// One counter of one GPU or host, over time.
struct Series {
  uint32_t origin = 0;
  std::string name;
  int64_t pid = kMissing;
  int64_t device = kMissing;  // The CUDA ordinal where the run used the GPU, otherwise the monitor's index.
  std::string uuid;
  bool used_by_run = false;
  int64_t samples = 0;
  double sum = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();

  void add(const Series& other);
};

class TelemetrySink final : public Sink {
 public:
  explicit TelemetrySink(Filter filter = {}) : filter_(std::move(filter)) {}

  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // Joins the monitor's GPUs to CUDA's by UUID. Those that the run used come first.
  std::vector<Series> finish(const std::vector<Origin>& origins);

 private:
  using Key = std::tuple<uint32_t, int64_t, int64_t, std::string>;

  Filter filter_;
  std::map<Key, Series> series_;
};

// The table refers to its arguments, which must outlive it.
Table telemetry_table(const std::vector<Series>& series, const std::vector<Origin>& origins);

}  // namespace hindsight
