#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace hindsight {

// A process's place in a distributed job.
struct JobPlace {
  int64_t rank;
  std::optional<int64_t> world_size;
};

// `variable(name)` gives an environment variable's value, or null.
template <class Variable>
std::optional<JobPlace> job_place(Variable variable) {
  const auto number_in = [&](const char* name) -> std::optional<int64_t> {
    const char* value = variable(name);
    const std::string_view text = value == nullptr ? "" : value;
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || number < 0) return std::nullopt;
    return number;
  };
  // Innermost launcher first: torchrun runs under mpirun, and either under srun.
  for (const auto& [rank, world_size] : {std::pair("RANK", "WORLD_SIZE"),
                                         {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                         {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                         {"PMI_RANK", "PMI_SIZE"},
                                         {"SLURM_PROCID", "SLURM_NTASKS"}}) {
    if (const auto number = number_in(rank)) return JobPlace{*number, number_in(world_size)};
  }
  return std::nullopt;
}

}  // namespace hindsight
