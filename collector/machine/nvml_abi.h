#pragma once

// The part of NVML's binary interface that we use. The CUDA Toolkit does not always have nvml.h;
// tests/fake/nvml_abi_check.cpp holds this file to it where it does. NVML's enumerations are `unsigned`.

#include <cstddef>

namespace hindsight::nvml {

inline constexpr const char* kSoname = "libnvidia-ml.so.1";

enum Result : unsigned {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kDriverNotLoaded = 9,
  kTimeout = 10,
  kLibraryNotFound = 12,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
  kVersionMismatch = 18,
  kStructVersionMismatch = 25,
  kDeprecated = 26,
  kUnknown = 999,
};

using Device = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using Count = unsigned long long;

inline constexpr unsigned kSmClock = 1;
inline constexpr unsigned kMemoryClock = 2;
inline constexpr unsigned kDieSensor = 0;
inline constexpr unsigned kSlowdownThreshold = 1;
inline constexpr unsigned kCorrected = 0;
inline constexpr unsigned kUncorrected = 1;
inline constexpr unsigned kSinceDriverLoad = 0;
inline constexpr unsigned kPcieTransmit = 0;
inline constexpr unsigned kPcieReceive = 1;
inline constexpr unsigned kUnknownPerformanceState = 32;
inline constexpr unsigned kMemoryTemperatureField = 82;
inline constexpr unsigned kInstantPowerField = 186;
inline constexpr unsigned kUnsignedValue = 1;
inline constexpr unsigned kLinkToSwitch = 2;
inline constexpr unsigned kMostLinks = 36;
inline constexpr unsigned kNoInstance = 0xFFFFFFFF;
inline constexpr unsigned kTextBytes = 96;  // Enough for any name, UUID or version.
inline constexpr Count kXidEvent = 8;

template <class Struct>
constexpr unsigned struct_version(unsigned version) {
  return sizeof(Struct) | version << 24;
}

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  char bus_id[32];
};

struct Memory {
  Count total;
  Count free;
  Count used;
};

struct Memory2 {
  unsigned version;
  Count total;
  Count reserved;
  Count free;
  Count used;
};

struct Utilisation {
  unsigned gpu;
  unsigned memory;
};

struct Temperature {
  unsigned version;
  unsigned sensor;
  int celsius;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  long long timestamp;
  long long latency;
  unsigned type;
  Result result;
  union {
    unsigned as_unsigned;
    Count widest;
  } value;
};

struct EventData {
  Device device;
  Count type;
  Count data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

// X(name without "nvml", parameters...). Each returns a Result.
#define HINDSIGHT_NVML_FUNCTIONS(X)                               \
  X(Init_v2, void)                                                \
  X(SystemGetDriverVersion, char*, unsigned)                      \
  X(DeviceGetCount_v2, unsigned*)                                 \
  X(DeviceGetHandleByIndex_v2, unsigned, Device*)                 \
  X(DeviceGetName, Device, char*, unsigned)                       \
  X(DeviceGetUUID, Device, char*, unsigned)                       \
  X(DeviceGetPciInfo_v3, Device, PciInfo*)                        \
  X(DeviceGetCudaComputeCapability, Device, int*, int*)           \
  X(DeviceGetVbiosVersion, Device, char*, unsigned)               \
  X(DeviceGetGspFirmwareVersion, Device, char*)                   \
  X(DeviceGetInforomImageVersion, Device, char*, unsigned)        \
  X(DeviceGetEnforcedPowerLimit, Device, unsigned*)               \
  X(DeviceGetPowerManagementDefaultLimit, Device, unsigned*)      \
  X(DeviceGetMaxClockInfo, Device, unsigned, unsigned*)           \
  X(DeviceGetApplicationsClock, Device, unsigned, unsigned*)      \
  X(DeviceGetTemperatureThreshold, Device, unsigned, unsigned*)   \
  X(DeviceGetEccMode, Device, unsigned*, unsigned*)               \
  X(DeviceGetPersistenceMode, Device, unsigned*)                  \
  X(DeviceGetComputeMode, Device, unsigned*)                      \
  X(DeviceGetVirtualizationMode, Device, unsigned*)               \
  X(DeviceGetDisplayActive, Device, unsigned*)                    \
  X(DeviceGetMigMode, Device, unsigned*, unsigned*)               \
  X(DeviceGetMaxMigDeviceCount, Device, unsigned*)                \
  X(DeviceGetMigDeviceHandleByIndex, Device, unsigned, Device*)   \
  X(DeviceGetGpuInstanceId, Device, unsigned*)                    \
  X(DeviceGetMaxPcieLinkGeneration, Device, unsigned*)            \
  X(DeviceGetMaxPcieLinkWidth, Device, unsigned*)                 \
  X(DeviceGetNvLinkState, Device, unsigned, unsigned*)            \
  X(DeviceGetNvLinkRemoteDeviceType, Device, unsigned, unsigned*) \
  X(DeviceGetNvLinkRemotePciInfo_v2, Device, unsigned, PciInfo*)  \
  X(DeviceGetTopologyCommonAncestor, Device, Device, unsigned*)   \
  X(DeviceGetClockInfo, Device, unsigned, unsigned*)              \
  X(DeviceGetCurrentClocksEventReasons, Device, Count*)           \
  X(DeviceGetCurrentClocksThrottleReasons, Device, Count*)        \
  X(DeviceGetPerformanceState, Device, unsigned*)                 \
  X(DeviceGetFieldValues, Device, int, FieldValue*)               \
  X(DeviceGetPowerUsage, Device, unsigned*)                       \
  X(DeviceGetTotalEnergyConsumption, Device, Count*)              \
  X(DeviceGetTemperatureV, Device, Temperature*)                  \
  X(DeviceGetTemperature, Device, unsigned, unsigned*)            \
  X(DeviceGetUtilizationRates, Device, Utilisation*)              \
  X(DeviceGetMemoryInfo_v2, Device, Memory2*)                     \
  X(DeviceGetMemoryInfo, Device, Memory*)                         \
  X(DeviceGetCurrPcieLinkGeneration, Device, unsigned*)           \
  X(DeviceGetCurrPcieLinkWidth, Device, unsigned*)                \
  X(DeviceGetPcieReplayCounter, Device, unsigned*)                \
  X(DeviceGetPcieThroughput, Device, unsigned, unsigned*)         \
  X(DeviceGetTotalEccErrors, Device, unsigned, unsigned, Count*)  \
  X(EventSetCreate, EventSet*)                                    \
  X(DeviceRegisterEvents, Device, Count, EventSet)                \
  X(EventSetWait_v2, EventSet, EventData*, unsigned)

}  // namespace hindsight::nvml
