#pragma once

#include "analyzer/analysis.h"
#include "analyzer/diff/comparison.h"
#include "analyzer/document.h"

namespace hindsight {

inline constexpr double kDefaultNoiseFloor = 0.05;

struct Diff {
  struct Cause {
    std::string id;
    std::string text;
    int64_t delta = 0;
  };
  struct Setting {
    std::string key;
    std::optional<std::string> before;
    std::optional<std::string> after;
  };
  struct Side {
    int64_t runs = 0;
    int64_t length = 0;  // From the first activity to the last, averaged over the runs.
  };
  struct Run {
    std::string side;
    std::string first_file;
    int64_t recordings = 0;
    int64_t length = 0;
  };

  std::vector<Run> runs;
  Side before;
  Side after;
  double gpus_per_run = 0;
  double noise_floor = kDefaultNoiseFloor;
  std::optional<Ratio> ratio;
  Verdict verdict = Verdict::not_comparable;
  std::vector<std::string>
      reasons;                // Why the verdict is not simply that of the ratio, and what to keep in mind.
  std::vector<Cause> causes;  // Averaged over GPUs, they add up to after.length - before.length.
  std::vector<Setting> environment;

  // Counts and times are per run.
  std::vector<Change> kernels;
  std::vector<Change> copies;
  std::vector<Change> api;
  std::vector<Change> ranges;
  std::vector<Change> operators;
};

// Run-to-run noise is assumed to be `noise_floor` and is not measured, so the result is provisional.
Diff make_diff(const Reader& read_before, const Reader& read_after, double noise_floor);

// The document refers to `diff`, which must outlive it.
Document diff_document(const Diff& diff);

}  // namespace hindsight
