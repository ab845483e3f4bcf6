#include <algorithm>
#include <set>

#include "collector/doctor/sections.h"
#include "collector/launcher/gpu_support.h"
#include "collector/machine/driver_files.h"
#include "collector/machine/system_files.h"
#include "collector/nvtx_abi.h"
#include "formats/facts.h"
#include "formats/process_environment.h"

namespace hindsight::doctor {
namespace {

using namespace machine;
using spool::CuptiProblem;

Finding failure(CuptiProblem problem, const std::string& details) {
  launcher::Explanation why = launcher::explain(problem, details);
  why.cause[0] = static_cast<char>(std::toupper(why.cause[0]));
  return failed(why.cause, why.advice);
}

bool predates_cuda_13(const hind::Device& gpu) {
  return gpu.has_compute_major() &&
         std::pair(gpu.compute_major(), gpu.compute_minor()) < std::pair<int64_t, int64_t>(7, 5);
}

Finding check_cupti(const Trials& trials) {
#ifndef HINDSIGHT_HAS_CUPTI
  return failure(CuptiProblem::kNotBuilt, "");
#endif
  if (!trials.cupti_library) return unchecked("The trial ended before it.");
  const Step& step = *trials.cupti_library;
  const std::string choose = "Set HINDSIGHT_CUPTI to the path of a libcupti.so";
  if (!step.ended) return failed("Loading it " + step.text + ".", choose + " that works.");
  if (!step.succeeded()) {
    return failed(
        step.text.empty() ? "No libcupti.so was found." : "HINDSIGHT_CUPTI does not load: " + step.text + ".",
        choose + ". The CUDA Toolkit has one, and so does PyTorch.");
  }
  if (trials.cuda_level && *trials.cuda_level < trials.level_for_cupti) {
    return failed(
        step.text + " needs a driver for CUDA " + cuda_version_text(trials.level_for_cupti) +
            ", and this one is for " + cuda_version_text(*trials.cuda_level) + ".",
        choose + " from CUDA " + std::to_string(*trials.cuda_level / 1000) + ", or update the driver.");
  }
  if (trials.level_for_cupti >= 13000 && std::ranges::any_of(trials.gpus.device(), predates_cuda_13))
    return warning(step.text + " is from CUDA 13, which has dropped GPUs before Turing.",
                   choose + " from CUDA 12.");
  return ok(step.text);
}

Finding check_trial(const Trials& trials) {
  if (!trials.tracing)
    return unchecked(trials.cuda_works() ? "Needs a CUPTI that suits the driver." : "Needs CUDA.");
  const Step& step = *trials.tracing;
  if (!step.ended) return failure(CuptiProblem::kRefused, "it " + step.text);
  if (!step.succeeded()) return failure(static_cast<CuptiProblem>(step.code - 1), step.text);
  return ok("CUPTI " + step.text + " agrees to trace kernels. None was run.");
}

// As /proc spells them, in 15 characters at most.
bool is_profiler(std::string_view name) {
  static constexpr std::array kNames{
      "nsys",     "nsys-launcher",   "ncu",          "nv-nsight-cu-cl", "nvprof",
      "cuda-gdb", "compute-sanitiz", "cuda-memcheck"};
  return std::ranges::find(kNames, name.substr(0, 15)) != kNames.end();
}

std::vector<std::string> injection_variables() {
  std::vector<std::string> set;
  for (const char* name : {"CUDA_INJECTION64_PATH", nvtx::kInjectionVariable, "LD_PRELOAD"}) {
    const std::string value = environment_value(name);
    const bool is_tool = name != std::string_view("LD_PRELOAD") ||
                         value.find("Injection") != std::string::npos ||
                         value.find("nsight") != std::string::npos;
    if (!value.empty() && is_tool) set.push_back(name + ("=" + value));
  }
  return set;
}

// CUPTI serves one tool in each process, so a tool matters only if it is in the same program.
Finding check_rivals(const std::vector<std::string>& command) {
  if (!command.empty() && is_profiler(std::filesystem::path(command[0]).filename().string()))
    return warning("The command is itself a profiler or debugger, and CUPTI serves one at a time.",
                   "Record the program without it.");
  if (const std::vector<std::string> variables = injection_variables(); !variables.empty()) {
    return warning("A tool asks to be loaded into programs: " + joined(variables, ", ") + ".",
                   "Record outside that tool, or unset its variables. Only one of the two can work.");
  }
  std::set<std::string> profilers;
  std::set<std::string> monitors;
  for (const std::string& pid : system_folder("/proc")) {
    const std::string name = leading_number(pid) ? system_text("/proc/" + pid + "/comm") : "";
    if (is_profiler(name)) profilers.insert(name);
    if (name == "nv-hostengine" || name == "dcgm-exporter") monitors.insert(name);
  }
  if (!profilers.empty()) {
    return warning("Running now: " + joined({profilers.begin(), profilers.end()}, ", ") +
                       ". That can slow or hold a GPU that you share.",
                   "Wait for it to end, or use another GPU.");
  }
  if (!monitors.empty()) {
    return note("DCGM is running (" + joined({monitors.begin(), monitors.end()}, ", ") +
                "). It may hold the hardware counters, which tracing does not need.");
  }
  if (!system_has("/proc/1/comm"))
    return unchecked("None is in the environment, but other users' processes are hidden.");
  return ok("None is in the environment or among the processes that can be seen.");
}

Finding check_counters() {
  constexpr int kSysAdmin = 21;
  constexpr int kPerfmon = 38;
  const std::string admin_only = module_parameters()["RmProfilingAdminOnly"];
  if (admin_only.empty()) return unchecked("The kernel module does not say who may read them.");
  if (admin_only == "0") return ok("Every user may read them.");
  const int64_t capabilities =
      leading_number(field_in(system_text("/proc/self/status"), "CapEff"), 16).value_or(0);
  if ((capabilities >> kSysAdmin & 1) != 0)
    return ok("Only administrators may read them, and this user is one.");
  if ((capabilities >> kPerfmon & 1) != 0)
    return note(
        "Only administrators may read them. This user has CAP_PERFMON, which only newer drivers accept.");
  return note(
      "Only administrators may read them. Tracing does not need them.",
      "To read them, add `options nvidia NVreg_RestrictProfilingToAdminUsers=0` to a file in /etc/modprobe.d "
      "and reboot, or run with CAP_SYS_ADMIN.");
}

}  // namespace

Section check_tracing(const Trials& trials, const std::vector<std::string>& command) {
  return {"Tracing",
          {{check_cupti(trials), "cupti", "CUPTI"},
           {check_trial(trials), "tracing", "Trial"},
           {check_rivals(command), "rivals", "Other tools"},
           {check_counters(), "counters", "Counters"}}};
}

}  // namespace hindsight::doctor
