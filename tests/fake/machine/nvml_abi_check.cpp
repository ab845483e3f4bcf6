// Holds our description of NVML's binary interface to NVIDIA's header.

#include <nvml.h>

#include <array>
#include <type_traits>

#include "collector/machine/nvml_abi.h"

namespace hindsight::nvml {

// Our spelling of one of NVIDIA's types.
template <class Theirs>
struct Ours
    : std::conditional<std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(unsigned), unsigned, Theirs> {};
template <class Theirs>
struct Ours<Theirs*> : std::add_pointer<typename Ours<Theirs>::type> {};
template <class... Parameters>
struct Ours<nvmlReturn_t(Parameters...)> : std::type_identity<Result(typename Ours<Parameters>::type...)> {};

#define SAME(ours, theirs) static_assert(static_cast<size_t>(ours) == static_cast<size_t>(theirs))
#define TYPE(ours, theirs)                           \
  template <>                                        \
  struct Ours<theirs> : std::type_identity<ours> {}; \
  SAME(sizeof(std::array<ours, 1>), sizeof(std::array<theirs, 1>))
#define FIELD(Struct, ours, Theirs, theirs)               \
  SAME(offsetof(Struct, ours), offsetof(Theirs, theirs)); \
  SAME(sizeof(decltype(Struct::ours)[1]), sizeof(decltype(Theirs::theirs)[1]))

TYPE(Device, nvmlDevice_t);
TYPE(EventSet, nvmlEventSet_t);
TYPE(PciInfo, nvmlPciInfo_t);
TYPE(Memory, nvmlMemory_t);
TYPE(Memory2, nvmlMemory_v2_t);
TYPE(Utilisation, nvmlUtilization_t);
TYPE(Temperature, nvmlTemperature_t);
TYPE(FieldValue, nvmlFieldValue_t);
TYPE(EventData, nvmlEventData_t);

#define FUNCTION(name, ...) \
  static_assert(std::is_same_v<Ours<decltype(::nvml##name)>::type, Result(__VA_ARGS__)>);
HINDSIGHT_NVML_FUNCTIONS(FUNCTION)
static_assert(std::is_same_v<decltype(::nvmlErrorString), const char*(nvmlReturn_t)>);

FIELD(PciInfo, bus_id, nvmlPciInfo_t, busId);
FIELD(Memory, total, nvmlMemory_t, total);
FIELD(Memory, used, nvmlMemory_t, used);
FIELD(Memory2, version, nvmlMemory_v2_t, version);
FIELD(Memory2, used, nvmlMemory_v2_t, used);
FIELD(Utilisation, gpu, nvmlUtilization_t, gpu);
FIELD(Utilisation, memory, nvmlUtilization_t, memory);
FIELD(Temperature, version, nvmlTemperature_t, version);
FIELD(Temperature, sensor, nvmlTemperature_t, sensorType);
FIELD(Temperature, celsius, nvmlTemperature_t, temperature);
FIELD(FieldValue, field, nvmlFieldValue_t, fieldId);
FIELD(FieldValue, type, nvmlFieldValue_t, valueType);
FIELD(FieldValue, result, nvmlFieldValue_t, nvmlReturn);
FIELD(FieldValue, value, nvmlFieldValue_t, value);
FIELD(EventData, device, nvmlEventData_t, device);
FIELD(EventData, type, nvmlEventData_t, eventType);
FIELD(EventData, data, nvmlEventData_t, eventData);
FIELD(EventData, gpu_instance, nvmlEventData_t, gpuInstanceId);

SAME(struct_version<Memory2>(2), nvmlMemory_v2);
SAME(struct_version<Temperature>(1), nvmlTemperature_v1);
SAME(sizeof(Result), sizeof(nvmlReturn_t));
SAME(kSuccess, NVML_SUCCESS);
SAME(kInvalidArgument, NVML_ERROR_INVALID_ARGUMENT);
SAME(kNotSupported, NVML_ERROR_NOT_SUPPORTED);
SAME(kNoPermission, NVML_ERROR_NO_PERMISSION);
SAME(kLibraryNotFound, NVML_ERROR_LIBRARY_NOT_FOUND);
SAME(kFunctionNotFound, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(kGpuIsLost, NVML_ERROR_GPU_IS_LOST);
SAME(kDriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(kTimeout, NVML_ERROR_TIMEOUT);
SAME(kVersionMismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(kStructVersionMismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
SAME(kDeprecated, NVML_ERROR_DEPRECATED);
SAME(kUnknown, NVML_ERROR_UNKNOWN);
SAME(kSmClock, NVML_CLOCK_SM);
SAME(kMemoryClock, NVML_CLOCK_MEM);
SAME(kDieSensor, NVML_TEMPERATURE_GPU);
SAME(kSlowdownThreshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
SAME(kCorrected, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME(kUncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(kSinceDriverLoad, NVML_VOLATILE_ECC);
SAME(kPcieTransmit, NVML_PCIE_UTIL_TX_BYTES);
SAME(kPcieReceive, NVML_PCIE_UTIL_RX_BYTES);
SAME(kUnknownPerformanceState, NVML_PSTATE_UNKNOWN);
SAME(kMemoryTemperatureField, NVML_FI_DEV_MEMORY_TEMP);
SAME(kInstantPowerField, NVML_FI_DEV_POWER_INSTANT);
SAME(kUnsignedValue, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(kLinkToSwitch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
SAME(kXidEvent, nvmlEventTypeXidCriticalError);
static_assert(kMostLinks >= NVML_NVLINK_MAX_LINKS);
static_assert(kTextBytes >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(kTextBytes >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(kTextBytes >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE);
static_assert(kTextBytes >= NVML_GSP_FIRMWARE_VERSION_BUF_SIZE);

// gpu_description.cpp names these by their position.
SAME(1, NVML_FEATURE_ENABLED);
SAME(1, NVML_DEVICE_MIG_ENABLE);
SAME(0, NVML_COMPUTEMODE_DEFAULT);
SAME(1, NVML_COMPUTEMODE_EXCLUSIVE_THREAD);
SAME(2, NVML_COMPUTEMODE_PROHIBITED);
SAME(3, NVML_COMPUTEMODE_EXCLUSIVE_PROCESS);
SAME(0, NVML_GPU_VIRTUALIZATION_MODE_NONE);
SAME(1, NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH);
SAME(2, NVML_GPU_VIRTUALIZATION_MODE_VGPU);
SAME(3, NVML_GPU_VIRTUALIZATION_MODE_HOST_VGPU);
SAME(4, NVML_GPU_VIRTUALIZATION_MODE_HOST_VSGA);
SAME(0, NVML_TOPOLOGY_INTERNAL);
SAME(10, NVML_TOPOLOGY_SINGLE);
SAME(20, NVML_TOPOLOGY_MULTIPLE);
SAME(30, NVML_TOPOLOGY_HOSTBRIDGE);
SAME(40, NVML_TOPOLOGY_NODE);
SAME(50, NVML_TOPOLOGY_SYSTEM);

}  // namespace hindsight::nvml
