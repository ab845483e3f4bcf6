#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analyzer/filter.h"
#include "analyzer/kernels/counters.h"
#include "analyzer/origins.h"

namespace hindsight {

// The launches of one kernel with one configuration, on one model of GPU.
struct KernelProfile {
  std::string name;  // Demangled.
  Launch launch;
  std::shared_ptr<const hind::Device> device;  // Never null; empty if the input does not describe it.
  int64_t launches = 0;
  int64_t timed_launches = 0;
  int64_t total_ns = 0;
  Counters counters;
  bool trimmed = false;  // Metrics outside the catalogue were left out, to bound the memory.
};

struct ProfileOptions {
  bool launches = true;  // Without this only counters are read, and `launches` and the times stay 0.

  // Once this many values are held, further kernels keep only the metrics that explanations use.
  size_t most_values = 2'000'000;
  Filter filter;
};

// Summarises as it reads: its memory follows the number of kernels and configurations, not of launches.
class ProfileSink final : public Sink {
 public:
  explicit ProfileSink(ProfileOptions options = {});
  ~ProfileSink() override;

  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // The largest total first, down to `least_total_ns`.
  std::vector<KernelProfile> finish(const std::vector<Origin>& origins, double least_total_ns = 0);

 private:
  struct State;

  ProfileOptions options_;
  std::unique_ptr<State> state_;
};

// Joins the configurations of each kernel that has counters.
std::map<std::string, Counters> counters_by_kernel(const std::vector<KernelProfile>& profiles);

}  // namespace hindsight
