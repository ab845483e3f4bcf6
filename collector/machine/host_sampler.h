#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace hindsight::machine {

struct HostSample {
  const char* name;
  double value;
};

class HostSampler {
 public:
  // Shares of CPU time are since the call before, so the first call has none.
  std::vector<HostSample> sample();

 private:
  struct Ticks {
    double total = 0;
    double idle = 0;
    double waiting = 0;
    double stolen = 0;
  };

  static std::optional<Ticks> read_ticks();

  std::optional<Ticks> before_;
};

}  // namespace hindsight::machine
