#pragma once

// The variables that name a job, a user or a host. They are not on the allow-list, so no reading keeps them,
// except the one by which redaction learns which names to look for. Nothing of that reading is written.

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

namespace hindsight {

inline bool is_naming_variable(std::string_view name) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"HOSTNAME", "JOB_NAME", "LOGNAME", "LSB_JOBNAME", "PBS_JOBNAME",
                                       "POD_NAME", "POD_NAMESPACE", "SLURM_CLUSTER_NAME", "SLURM_JOB_ACCOUNT",
                                       "SLURM_JOB_NAME", "SLURM_JOB_PARTITION", "SLURM_JOB_USER", "USER"});
  return std::ranges::find(kNames, name) != kNames.end();
}

// While one lives, they count as allowed, on every thread.
class NamingVariablesAllowed {
 public:
  NamingVariablesAllowed() { ++living_; }
  NamingVariablesAllowed(const NamingVariablesAllowed&) = delete;
  NamingVariablesAllowed& operator=(const NamingVariablesAllowed&) = delete;
  ~NamingVariablesAllowed() { --living_; }

  static bool now() { return living_ > 0; }

 private:
  static inline std::atomic<int> living_ = 0;
};

}  // namespace hindsight
