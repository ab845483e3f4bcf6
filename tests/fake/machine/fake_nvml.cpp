// A libnvidia-ml.so.1 that plays the script in the file FAKE_NVML.
//
// A line is a key and its answers, separated by tabs. The key is a function without "nvml" or
// "nvmlDeviceGet", then optionally /GPU (or /*) and /ARGUMENT. Calls take the answers in turn, and the last
// repeats. An answer is a value, "!CODE" for an error, "hang", "crash" or "slow VALUE". Anything else is not
// supported. Every call is logged to FAKE_NVML.calls. Lines "GPU XID INSTANCE" appended to FAKE_NVML.xids
// become events.

#include <unistd.h>

#include <csignal>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "collector/machine/nvml_abi.h"

using namespace hindsight::nvml;

namespace {

std::string script_path() { return std::getenv("FAKE_NVML"); }

struct Script {
  Script() {
    std::ifstream file(script_path());
    for (std::string line, key; std::getline(file, line);) {
      std::istringstream fields(line);
      std::getline(fields, key, '\t');
      for (std::string answer; std::getline(fields, answer, '\t');) answers[key].push_back(answer);
    }
  }

  std::mutex mutex;
  std::map<std::string, std::deque<std::string>> answers;
  std::ofstream calls{script_path() + ".calls", std::ios::app};
  std::set<size_t> registered;
  size_t xids_delivered = 0;
};

Script& script() {
  static Script& script = *new Script;
  return script;
}

// A MIG instance's number is 100 times one more than its GPU's, plus its slot.
Device handle(size_t number) { return reinterpret_cast<Device>(number + 1); }
size_t number(Device device) { return reinterpret_cast<size_t>(device) - 1; }

std::string next_answer(const std::string& function, Device device, int argument) {
  const std::string gpu = device == nullptr ? "" : "/" + std::to_string(number(device));
  const std::string last = argument < 0 ? "" : "/" + std::to_string(argument);
  const std::lock_guard lock(script().mutex);
  script().calls << function << gpu << last << std::endl;
  for (const std::string& suffix : {gpu + last, "/*" + last, gpu, std::string()}) {
    const auto found = script().answers.find(function + suffix);
    if (found == script().answers.end()) continue;
    std::string answer = found->second.front();
    if (found->second.size() > 1) found->second.pop_front();
    return answer;
  }
  return "!3";
}

Result play(const char* function, Device device, int argument, std::string& value) {
  value = next_answer(function, device, argument);
  while (value == "hang") pause();
  if (value == "crash") std::raise(SIGKILL);
  if (value.starts_with("slow ")) {
    usleep(300'000);
    value.erase(0, value.find(' ') + 1);
  }
  return value.starts_with('!') ? static_cast<Result>(std::stoi(value.substr(1))) : kSuccess;
}

template <class... Values>
Result numbers(const char* function, Device device, int argument, Values*... values) {
  std::string text;
  const Result result = play(function, device, argument, text);
  std::istringstream words(text);
  if (result == kSuccess) ((words >> *values), ...);
  return result;
}

Result text(const char* function, Device device, int argument, char* buffer, size_t size) {
  std::string value;
  const Result result = play(function, device, argument, value);
  if (result == kSuccess) std::snprintf(buffer, size, "%s", value.c_str());
  return result;
}

}  // namespace

// Holds the definitions below to our declarations.
#define DECLARE(name, ...) extern "C" Result nvml##name(__VA_ARGS__);
HINDSIGHT_NVML_FUNCTIONS(DECLARE)

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define ONE(name, Type) \
  Result nvmlDeviceGet##name(Device gpu, Type* value) { return numbers(#name, gpu, -1, value); }
#define TWO(name, Type)                                               \
  Result nvmlDeviceGet##name(Device gpu, Type* first, Type* second) { \
    return numbers(#name, gpu, -1, first, second);                    \
  }
#define WITH_ARGUMENT(name)                                                    \
  Result nvmlDeviceGet##name(Device gpu, unsigned argument, unsigned* value) { \
    return numbers(#name, gpu, argument, value);                               \
  }
#define TEXT(name)                                                      \
  Result nvmlDeviceGet##name(Device gpu, char* buffer, unsigned size) { \
    return text(#name, gpu, -1, buffer, size);                          \
  }
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

ONE(EnforcedPowerLimit, unsigned)
ONE(PowerManagementDefaultLimit, unsigned)
ONE(PersistenceMode, unsigned)
ONE(ComputeMode, unsigned)
ONE(VirtualizationMode, unsigned)
ONE(DisplayActive, unsigned)
ONE(MaxMigDeviceCount, unsigned)
ONE(GpuInstanceId, unsigned)
ONE(MaxPcieLinkGeneration, unsigned)
ONE(MaxPcieLinkWidth, unsigned)
ONE(CurrPcieLinkGeneration, unsigned)
ONE(CurrPcieLinkWidth, unsigned)
ONE(PcieReplayCounter, unsigned)
ONE(PerformanceState, unsigned)
ONE(PowerUsage, unsigned)
ONE(TotalEnergyConsumption, Count)
ONE(CurrentClocksThrottleReasons, Count)
TWO(CudaComputeCapability, int)
TWO(EccMode, unsigned)
TWO(MigMode, unsigned)
WITH_ARGUMENT(MaxClockInfo)
WITH_ARGUMENT(ApplicationsClock)
WITH_ARGUMENT(ClockInfo)
WITH_ARGUMENT(Temperature)
WITH_ARGUMENT(TemperatureThreshold)
WITH_ARGUMENT(NvLinkState)
WITH_ARGUMENT(NvLinkRemoteDeviceType)
WITH_ARGUMENT(PcieThroughput)
TEXT(Name)
TEXT(UUID)
TEXT(VbiosVersion)
TEXT(InforomImageVersion)

// nvmlDeviceGetCurrentClocksEventReasons is left out, as in an older driver.

extern "C" const char* nvmlErrorString(Result result) {
  return result == kVersionMismatch ? "Driver/library version mismatch" : "Simulated error";
}

Result nvmlInit_v2() {
  std::puts("A banner from the fake NVML.");
  std::fflush(stdout);
  return numbers("Init_v2", nullptr, -1);
}

Result nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  return text("SystemGetDriverVersion", nullptr, -1, buffer, size);
}

Result nvmlDeviceGetCount_v2(unsigned* count) { return numbers("Count_v2", nullptr, -1, count); }

Result nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* gpu) {
  *gpu = handle(index);
  return numbers("HandleByIndex_v2", *gpu, -1);
}

Result nvmlDeviceGetMigDeviceHandleByIndex(Device gpu, unsigned slot, Device* instance) {
  *instance = handle(100 * (number(gpu) + 1) + slot);
  return numbers("MigDeviceHandleByIndex", gpu, slot);
}

Result nvmlDeviceGetPciInfo_v3(Device gpu, PciInfo* pci) {
  return text("PciInfo_v3", gpu, -1, pci->bus_id, sizeof pci->bus_id);
}

Result nvmlDeviceGetNvLinkRemotePciInfo_v2(Device gpu, unsigned link, PciInfo* pci) {
  return text("NvLinkRemotePciInfo_v2", gpu, link, pci->bus_id, sizeof pci->bus_id);
}

Result nvmlDeviceGetGspFirmwareVersion(Device gpu, char* buffer) {
  return text("GspFirmwareVersion", gpu, -1, buffer, 64);
}

Result nvmlDeviceGetTopologyCommonAncestor(Device from, Device to, unsigned* level) {
  return numbers("TopologyCommonAncestor", from, number(to), level);
}

Result nvmlDeviceGetFieldValues(Device gpu, int count, FieldValue* values) {
  for (FieldValue* field = values; field < values + count; ++field) {
    field->type = kUnsignedValue;
    field->result = numbers("FieldValues", gpu, field->field, &field->value.as_unsigned);
  }
  return kSuccess;
}

Result nvmlDeviceGetTemperatureV(Device gpu, Temperature* temperature) {
  if (temperature->version != 0x100000c) return kStructVersionMismatch;
  return numbers("TemperatureV", gpu, temperature->sensor, &temperature->celsius);
}

Result nvmlDeviceGetUtilizationRates(Device gpu, Utilisation* rates) {
  return numbers("UtilizationRates", gpu, -1, &rates->gpu, &rates->memory);
}

Result nvmlDeviceGetMemoryInfo(Device gpu, Memory* memory) {
  return numbers("MemoryInfo", gpu, -1, &memory->total, &memory->used);
}

Result nvmlDeviceGetMemoryInfo_v2(Device gpu, Memory2* memory) {
  if (memory->version != 0x2000028) return kStructVersionMismatch;
  return numbers("MemoryInfo_v2", gpu, -1, &memory->total, &memory->used);
}

Result nvmlDeviceGetTotalEccErrors(Device gpu, unsigned type, unsigned counter, Count* errors) {
  return counter == 0 ? numbers("TotalEccErrors", gpu, type, errors) : kNotSupported;
}

Result nvmlEventSetCreate(EventSet*) { return numbers("EventSetCreate", nullptr, -1); }

Result nvmlDeviceRegisterEvents(Device gpu, Count types, EventSet) {
  const std::lock_guard lock(script().mutex);
  if ((types & 8) != 0) script().registered.insert(number(gpu));
  return kSuccess;
}

Result nvmlEventSetWait_v2(EventSet, EventData* event, unsigned milliseconds) {
  constexpr unsigned kStep = 20;
  for (unsigned waited = 0;; waited += kStep) {
    {
      const std::lock_guard lock(script().mutex);
      std::ifstream xids(script_path() + ".xids");
      int instance = 0;
      for (size_t line = 0, gpu = 0; xids >> gpu >> event->data >> instance; ++line) {
        if (line < script().xids_delivered || !script().registered.contains(gpu)) continue;
        script().xids_delivered = line + 1;
        *event = {handle(gpu), 8, event->data, static_cast<unsigned>(instance), 0};
        return kSuccess;
      }
    }
    if (waited >= milliseconds) return kTimeout;
    usleep(kStep * 1000);
  }
}
