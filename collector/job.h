#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

namespace hindsight {

// A process's place in a distributed job.
struct JobPlace {
  int64_t rank;
  std::optional<int64_t> world_size;
};

inline std::optional<int64_t> number_in_variable(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value == nullptr ? "" : value;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < 0) return std::nullopt;
  return number;
}

// Innermost launcher first: torchrun runs under mpirun, and either under srun.
inline std::optional<JobPlace> job_place() {
  for (const auto& [rank, world_size] : {std::pair("RANK", "WORLD_SIZE"),
                                         {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                         {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                         {"PMI_RANK", "PMI_SIZE"},
                                         {"SLURM_PROCID", "SLURM_NTASKS"}}) {
    if (const auto number = number_in_variable(rank))
      return JobPlace{*number, number_in_variable(world_size)};
  }
  return std::nullopt;
}

}  // namespace hindsight
