#pragma once

// Whether this machine can trace a GPU, and what to tell the user when it did not.

#include <filesystem>
#include <optional>
#include <string>

#include "collector/spool/records.h"

namespace hindsight::launcher {

struct Explanation {
  std::string cause;  // A sentence without its capital letter.
  std::string advice;
};

// The CUDA level of the installed driver, such as 13000. Asking does not start CUDA.
std::optional<int> cuda_driver_version();

// The places to try for a CUPTI that suits the driver, best first, separated by colons.
std::string cupti_candidates(std::optional<int> driver_version, const std::filesystem::path& own_libraries);

Explanation explain(spool::CuptiProblem problem, std::string_view details);

// For a run with no GPU work in which CUPTI reported no problem.
Explanation explain_silence(bool has_driver, bool cuda_started);

}  // namespace hindsight::launcher
