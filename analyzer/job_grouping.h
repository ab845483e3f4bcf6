#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "analyzer/origins.h"

namespace hindsight {

// Tells which ranks ran together, where no run id does. A rank's nth recording belongs to the job's nth run,
// unless its time or its software shows that it cannot.
class JobGrouping {
 public:
  // The number of the run that an origin with a rank belongs to.
  size_t add(const Origin& origin);

 private:
  struct Marks {
    Interval unix_time;
    std::string host;
    std::string nccl_version;
    std::string torch_version;

    bool rule_out(const Marks& other) const;
  };

  // The runs that a rank could join, among the first `seen` of its world size.
  struct Vacancies {
    std::deque<size_t> runs;
    size_t seen = 0;
  };

  std::vector<Marks> runs_;  // Of each one's first rank.
  std::map<int64_t, std::vector<size_t>> runs_of_size_;
  std::map<std::pair<int64_t, int64_t>, Vacancies> vacancies_;
};

}  // namespace hindsight
