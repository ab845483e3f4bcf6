#pragma once

// Diagnoses what tools such as nvidia-smi said of a machine's state.

#include <map>
#include <string>
#include <vector>

#include "analyzer/logs/problem.h"
#include "analyzer/origins.h"

namespace hindsight {

// In degrees Celsius, and far below where any GPU slows down for heat.
inline constexpr int64_t kCoolGpu = 60;

// A row of formats/state.h.
struct StateRow {
  uint32_t origin = 0;
  std::string field;
  std::string gpu;
  std::string value;
  Citation place;  // Its file is only the member until `finish`.
  std::map<std::string, std::string, std::less<>> more;

  const std::string& operator[](std::string_view key) const;
  int64_t number() const;  // kMissing if the value is none.
};

class StateSink final : public Sink {
 public:
  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // In the order of the files.
  std::vector<StateRow> finish(const std::vector<Origin>& origins);

 private:
  std::vector<StateRow> rows_;
};

// Adds the problems, in no particular order, and the sources.
void diagnose_state(const std::vector<StateRow>& rows, const std::vector<Origin>& origins,
                    Diagnosis& diagnosis);

// state_rules.cpp and collective_rules.cpp
void diagnose_gpu_state(const std::vector<StateRow>& rows, const std::vector<Origin>& origins,
                        std::vector<Problem>& problems);
void diagnose_collectives(const std::vector<StateRow>& rows, std::vector<Problem>& problems);

}  // namespace hindsight
