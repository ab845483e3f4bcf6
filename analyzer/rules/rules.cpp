#include "analyzer/rules/rules.h"

namespace hindsight {

std::span<const Rule> rules() {
  static constexpr std::array kRules{
      abnormal_ending, failed_calls,   unfinished_work, lost_data,
      missing_ranks,   recorder_notes, no_gpu_work,     opaque_graphs,
  };
  return kRules;
}

}  // namespace hindsight
