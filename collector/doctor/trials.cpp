#include "collector/doctor/trials.h"

#include <dlfcn.h>

#include <array>

#include "collector/cupti_sonames.h"
#include "collector/launcher/cupti_search.h"
#include "collector/launcher/gpu_support.h"
#include "collector/machine/gpu_watch.h"

#ifdef HINDSIGHT_HAS_CUPTI
#include <cupti.h>
#endif

namespace hindsight::doctor {
namespace {

using machine::Probe;
using spool::CuptiProblem;

enum Message : char { kBegan = 1, kCode, kEnded, kCudaLevel, kLevelForCupti };
enum StepName : size_t { kInjected, kDriver, kCupti, kCuda, kTracing };

constexpr std::array kSteps{&Trials::injected_library, &Trials::driver_library, &Trials::cupti_library,
                            &Trials::cuda, &Trials::tracing};

Step result(int code, std::string text) { return {true, code, std::move(text)}; }

// The step is announced first, so that a crash or a hang is put down to it.
template <class Try>
bool take_step(Probe::Link& link, StepName name, Try attempt) {
  link.send_plain(kBegan, name);
  const Step step = attempt();
  link.send_plain(kCode, step.code);
  link.send(kEnded, step.text);
  return step.code == 0;
}

Step load(const char* name, void*& handle) {
  handle = dlopen(name, RTLD_LAZY);
  if (handle == nullptr) return result(1, dlerror());
  std::error_code ignored;
  return result(0, std::filesystem::canonical(path_of_library(handle), ignored));
}

Step start_cuda(void* driver) {
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  if (start == nullptr) return result(-1, "the library has no cuInit");
  const int code = start(0);
  const char* name = nullptr;
  if (const auto name_of = reinterpret_cast<int (*)(int, const char**)>(dlsym(driver, "cuGetErrorName")))
    name_of(code, &name);
  return result(code, "error " + std::to_string(code) + (name != nullptr ? std::string(", ") + name : ""));
}

Step problem(CuptiProblem kind, std::string details) {
  return result(static_cast<int>(kind) + 1, std::move(details));
}

#ifdef HINDSIGHT_HAS_CUPTI

// The calls with which the injected library begins. No context is made, so no GPU memory is taken.
Step start_tracing(const std::string& path) {
  void* cupti = dlopen(path.c_str(), RTLD_LAZY);
  std::optional<Step> failure;
  const auto call = [&]<class... Parameters>(CUptiResult (*)(Parameters...), const char* name,
                                             std::type_identity_t<Parameters>... arguments) {
    if (failure) return;
    const auto function = reinterpret_cast<CUptiResult (*)(Parameters...)>(dlsym(cupti, name));
    const auto describe =
        reinterpret_cast<decltype(&cuptiGetResultString)>(dlsym(cupti, "cuptiGetResultString"));
    if (function == nullptr || describe == nullptr) {
      failure = problem(CuptiProblem::kNotFound, path + " has no " + name);
    } else if (const CUptiResult code = function(arguments...); code != CUPTI_SUCCESS) {
      const char* text = nullptr;
      describe(code, &text);
      failure = problem(code == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? CuptiProblem::kRival
                                                                               : CuptiProblem::kRefused,
                        name + std::string(" gave ") + (text != nullptr ? text : std::to_string(code)));
    }
  };
#define HINDSIGHT_CALL(name, ...) call(decltype(&(name)){}, #name, __VA_ARGS__)
  CUpti_SubscriberHandle subscriber = nullptr;
  HINDSIGHT_CALL(
      cuptiSubscribe, &subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {},
      nullptr);
  HINDSIGHT_CALL(cuptiSetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  const auto lend = [](uint8_t** buffer, size_t* bytes, size_t* most_records) {
    *bytes = 1 << 20;
    *buffer = static_cast<uint8_t*>(std::calloc(*bytes, 1));
    *most_records = 0;
  };
  const auto take_back = [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t) { std::free(buffer); };
  HINDSIGHT_CALL(cuptiActivityRegisterCallbacks, lend, take_back);
  HINDSIGHT_CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  uint32_t version = 0;
  HINDSIGHT_CALL(cuptiGetVersion, &version);
#undef HINDSIGHT_CALL
  return failure.value_or(result(0, std::to_string(version)));
}

#else

Step start_tracing(const std::string&) { return problem(CuptiProblem::kNotBuilt, ""); }

#endif

void try_cuda(Probe::Link& link, const std::filesystem::path& own_libraries,
              const std::vector<std::string>& command) {
  // `record` replaces it, so the tool that it names is not part of the trial.
  unsetenv("CUDA_INJECTION64_PATH");
  void* driver = nullptr;
  std::optional<int> level;
  take_step(link, kDriver, [&] {
    Step step = load("libcuda.so.1", driver);
    level = launcher::cuda_driver_version();
    if (level) link.send_plain(kCudaLevel, *level);
    return step;
  });
  launcher::CuptiChoice cupti;
  take_step(link, kCupti, [&] {
    cupti = launcher::choose_cupti(level, own_libraries, command);
    link.send_plain(kLevelForCupti, cupti.oldest_driver);
    return cupti.path.empty() ? result(1, cupti.problem) : result(0, cupti.path);
  });
  // Some releases of CUPTI crash when there is no working driver.
  if (driver != nullptr && take_step(link, kCuda, [&] { return start_cuda(driver); }) && cupti.suits_driver)
    take_step(link, kTracing, [&] { return start_tracing(cupti.path); });
}

class Collector {
 public:
  explicit Collector(std::chrono::seconds limit) : limit_(limit) {}

  void read_steps(Probe& probe, StepName first) {
    Step* step = &(trials.*kSteps[first]).emplace();
    while (const auto message = probe.receive(deadline_)) {
      if (message->type == kBegan) step = &(trials.*kSteps.at(message->as<StepName>())).emplace();
      if (message->type == kCode) step->code = message->as<int>();
      if (message->type == kEnded) *step = result(step->code, message->bytes);
      if (message->type == kCudaLevel) trials.cuda_level = message->as<int>();
      if (message->type == kLevelForCupti) trials.level_for_cupti = message->as<int>();
    }
    if (!step->ended) *step = cut_short(probe);
  }

  void read_nvml(Probe& probe) {
    trials.nvml = result(0, "");
    while (const auto message = probe.receive(deadline_)) {
      if (message->type == machine::kNvmlAbsent) trials.nvml = result(nvml::kLibraryNotFound, "");
      if (message->type == machine::kNvmlFailed) trials.nvml = result(nvml::kUnknown, message->bytes);
      if (message->type == machine::kGpuFacts) trials.gpus.ParseFromString(message->bytes);
      if (message->type == machine::kGpuLost)
        trials.lost_gpus.push_back(message->as<machine::GpuEvent>().device);
    }
    if (!probe.ended() || !probe.failure().empty()) trials.nvml = cut_short(probe);
  }

  Trials trials;

 private:
  Step cut_short(const Probe& probe) const {
    return {.text = probe.ended() ? probe.failure()
                                  : "did not answer within " + std::to_string(limit_.count()) + " s"};
  }

  const std::chrono::seconds limit_;
  const Probe::Clock::time_point deadline_ = Probe::Clock::now() + limit_;
};

}  // namespace

std::string Trials::setting(const std::string& key) const {
  for (const hind::Setting& entry : gpus.environment()) {
    if (entry.key() == key) return entry.value();
  }
  return {};
}

Trials run_trials(const std::filesystem::path& injected_library, const std::vector<std::string>& command,
                  std::chrono::seconds limit) {
  Probe injected([&](Probe::Link& link) {
    void* handle = nullptr;
    take_step(link, kInjected, [&] { return load(injected_library.c_str(), handle); });
  });
  Probe cuda([&](Probe::Link& link) { try_cuda(link, injected_library.parent_path(), command); });
  Probe gpus([](Probe::Link& link) { machine::watch_gpus(link, std::nullopt); });
  Collector collector(limit);
  collector.read_steps(injected, kInjected);
  collector.read_steps(cuda, kDriver);
  collector.read_nvml(gpus);
  return collector.trials;
}

}  // namespace hindsight::doctor
