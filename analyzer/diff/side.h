#pragma once

#include "analyzer/analysis.h"
#include "analyzer/summary.h"

namespace hindsight {

// Everything that a diff reads from the runs on one side.
struct Side {
  std::string label;
  Analysis analysis;
  Summary kernels;
  Summary copies;
  Summary api;
  Summary ranges;
  Summary operators;

  static Side read(std::string label, const Reader& reader);

  double per_run() const { return 1.0 / analysis.runs.size(); }
  double gpus_per_run() const { return 1.0 * analysis.gpus.size() / analysis.runs.size(); }
  double mean_per_gpu(int64_t GpuActivity::*time) const;

  // From first activity to last, for each run and on average.
  std::vector<int64_t> run_lengths() const;
  int64_t mean_length() const;

  // The machine and software, and also what was run and by which recorder.
  std::map<std::string, std::string> circumstances() const;
};

}  // namespace hindsight
