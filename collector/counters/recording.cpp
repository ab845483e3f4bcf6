#include "collector/counters/recording.h"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include "collector/counters/evaluation.h"
#include "collector/counters/plan.h"
#include "collector/launcher/cupti_search.h"
#include "collector/launcher/gpu_support.h"
#include "collector/launcher/injected_library.h"
#include "collector/messages.h"
#include "formats/error.h"
#include "formats/facts.h"

namespace hindsight::counters {
namespace {

// With no GPU to ask, a metric is misspelt if no chip has it. The complaint is that of a common chip.
void check_spelling(const Library& library, const std::string& metrics) {
  Names chips = library.known_chips();
  std::stable_partition(chips.begin(), chips.end(), [](const std::string& chip) { return chip == "GH100"; });
  std::exception_ptr complaint;
  for (const std::string& chip : chips) {
    try {
      plan_for_kernels(Chip(library, chip, Mode::kKernels), metrics);
      return;
    } catch (const UnknownMetric&) {
      if (!complaint) complaint = std::current_exception();
    } catch (const Failure&) {
      continue;
    }
  }
  if (complaint) std::rethrow_exception(complaint);
}

Entry try_planning(const std::string& metrics, const std::vector<std::string>& command) {
  try {
    const Library library(find_cupti(command));
    const Names chips = chips_here(library);
    if (chips.empty()) check_spelling(library, metrics);
    Entry costs;
    for (const std::string& chip : chips) {
      const Plan plan = plan_for_kernels(Chip(library, chip, Mode::kKernels), metrics);
      costs.data += describe_passes(chip, plan.metrics.size(), plan.configuration.passes) + "\n";
    }
    return costs;
  } catch (const UnknownMetric& failure) {
    return {{{"misspelt", failure.with_advice()}}};
  }
}

}  // namespace

std::string find_cupti(const std::vector<std::string>& command) {
  return launcher::choose_cupti(launcher::cuda_driver_version(), launcher::injected_library().parent_path(),
                                command)
      .path;
}

Names chips_here(const Library& library) {
  unsetenv("CUDA_INJECTION64_PATH");
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto start =
      reinterpret_cast<int (*)(unsigned)>(driver == nullptr ? nullptr : dlsym(driver, "cuInit"));
  const auto count_devices =
      reinterpret_cast<int (*)(int*)>(start == nullptr ? nullptr : dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  if (count_devices == nullptr || start(0) != 0 || count_devices(&count) != 0) return {};
  try {
    library.start_profiler();
    std::set<std::string> chips;
    for (int device = 0; device < count; ++device) chips.insert(library.chip_of_device(device));
    return {chips.begin(), chips.end()};
  } catch (const Failure&) {
    return {};
  }
}

void announce_passes(const Request& request, const std::vector<std::string>& command) {
  if (request.metrics.empty()) return;
  Entry outcome;
  try {
    outcome = Entry::parse(in_child_process([&] {
                return try_planning(request.metrics, command).bytes();
              })).value();
  } catch (const Error&) {
    return;
  }
  if (outcome.fields.contains("misspelt")) throw Error("--counters", outcome.text("misspelt"));
  for (const std::string& cost : machine::split(outcome.data, "\n")) say_once(cost);
}

void hand_over(const Request& request, const std::string& spool_folder, hind::Facts& facts) {
  if (!request.wanted()) return;
  if (!request.leave_in(spool_folder))
    throw Error(spool_folder, "cannot be written. Give --spool a local folder with room.");
  add_setting(facts, "counters", request.metrics);
  if (request.sampling) add_setting(facts, "counter_period_ns", std::to_string(request.period_ns));
}

void explain_missing_counters(const std::string& cause, const std::string& advice, hind::Facts& facts) {
  add_note(facts, hind::Note::WARNING, kNoCountersNote, "No counters: " + cause, advice);
  say_once("no counters: " + cause + " " + advice + " The trace and the telemetry are still recorded.");
}

void explain_nothing_counted(const Request& request, hind::Facts& facts) {
  if (request.sampling) {
    explain_missing_counters("the program ended before sampling had begun.", "Record a longer run.", facts);
  } else if (request.wanted()) {
    explain_missing_counters(
        "no launch was one to be profiled.",
        "Compare --counter-kernels, --counter-exclude and --counter-skip with `hindsight stats "
        "kernels`. Kernels in CUDA graphs and those that wait on peers are never profiled.",
        facts);
  }
}

void say_once(const std::string& sentence) {
  static std::set<std::string> said;
  if (said.insert(sentence).second) collector::tell(sentence);
}

}  // namespace hindsight::counters
