#pragma once

// Tries the injected library, the driver, CUPTI and NVML for real, each in a process with a time limit.

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/capture.pb.h"

namespace hindsight::doctor {

struct Step {
  bool ended = false;
  int code = 0;      // 0 is success.
  std::string text;  // What was found, or why it failed; or that it "crashed (...)" or "did not answer...".

  bool succeeded() const { return ended && code == 0; }
};

// A step is absent if an earlier one kept it from being tried.
struct Trials {
  std::optional<Step> injected_library;
  std::optional<Step> driver_library;  // Text: its file.
  std::optional<Step> cupti_library;   // Text: its file.
  std::optional<Step> cuda;            // Code: a CUresult.
  std::optional<Step> tracing;         // Code: a spool::CuptiProblem, plus one. Text on success: the version.
  std::optional<Step> nvml;

  std::optional<int> cuda_level;  // The driver's, such as 13000.
  int level_for_cupti = 0;        // The least that the CUPTI needs, or 0 if unknown.
  hind::Facts gpus;               // Devices and settings.
  std::vector<int64_t> lost_gpus;

  bool cuda_works() const { return cuda && cuda->succeeded(); }
  std::string setting(const std::string& key) const;
};

Trials run_trials(const std::filesystem::path& injected_library, const std::vector<std::string>& command,
                  std::chrono::seconds limit);

}  // namespace hindsight::doctor
