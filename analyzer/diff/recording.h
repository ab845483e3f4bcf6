#pragma once

// What a diff keeps of one origin. Everything else in this folder works on these alone, which is why a
// summary file can stand in for a capture.

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analyzer/kernels/counters.h"
#include "formats/definitions.h"

namespace hindsight::diff {

// Before, then after.
template <class T>
using Both = std::array<T, 2>;

enum class Part : uint8_t {
  // GPU work.
  kernel,
  communication,
  graph,
  copy,
  memset,

  // The rest of what a critical path can run through.
  call,
  wait,  // A call that waits for the GPU.
  host_code,
  input,
  loading,
  profiler,
  // These two are seen only on the path, so they have no total.
  latency,  // Between launched work being free to start, and its start.
  idle,     // Before work whose launch was not recorded.

  // Annotations, which overlap the others.
  range,
  gpu_range,  // The GPU work launched inside a range.
  op,
};

inline constexpr size_t kPartCount = static_cast<size_t>(Part::op) + 1;

inline bool is_kernel(Part part) { return part <= Part::communication; }
inline bool is_gpu_work(Part part) { return part <= Part::memset; }
inline bool is_call(Part part) { return part == Part::call || part == Part::wait; }

// How much work one launch or copy is given.
struct Geometry {
  std::array<int64_t, 3> grid{kMissing, kMissing, kMissing};
  std::array<int64_t, 3> block{kMissing, kMissing, kMissing};
  int64_t bytes = kMissing;

  auto operator<=>(const Geometry&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  bool known() const { return *this != Geometry(); }
};

// A change in these is evidence, not another launch.
struct Resources {
  int64_t registers = kMissing;
  int64_t shared_bytes = kMissing;
  int64_t local_bytes = kMissing;
  int64_t occupancy_permille = kMissing;
};

struct Tally {
  int64_t count = 0;
  int64_t total = 0;
  int64_t deviation = 0;  // The standard deviation of one duration.
  int64_t exposed = 0;    // On the critical path.
};

// The events of one name, at one place in the program, with one geometry.
struct Stratum {
  Part part = Part::kernel;
  uint32_t name = 0;  // Both in Recording::texts.
  uint32_t place = 0;
  Geometry geometry;
  Resources resources;
  Tally steady;  // In the steps after warm-up.
  Tally whole;
};

// Telemetry over the time that is compared.
struct GpuState {
  int64_t sm_clock_hz = kMissing;
  int64_t memory_clock_hz = kMissing;
  int64_t throttle_reasons = kMissing;
  int64_t memory_full_permille = kMissing;
};

// One GPU and the threads that feed it, or the host alone if there is no GPU work.
struct Gpu {
  std::string uuid;
  bool has_work = false;

  std::string step_name;  // Of the range that marks steps. Empty if they were told from the kernels.
  int64_t warm_up_steps = 0;
  int64_t steady_steps = 0;
  int64_t steady_time = 0;
  int64_t step_error = 0;  // The standard error of the mean step, within this run.
  int64_t whole_time = 0;
  bool last_step_cut = false;  // It stopped part of the way, and is not counted.

  // Before the first steady step, less what the warm-up steps would have taken had they been steady.
  int64_t cold_time = 0;
  int64_t cold_loading = 0;  // The part of it that went on compiling and loading.

  GpuState state;
  std::vector<Stratum> strata;
  std::vector<uint32_t> sequence;  // The kernels of a typical step or else of the run, as strata.
};

struct Recording {
  std::string file;
  std::string fingerprint;  // Tells a capture and its summary to be the same recording.
  std::string run_id;
  int64_t rank = kMissing;
  int64_t world_size = kMissing;

  // The environment record, with `gpu`, `host`, `command`, `recorder` and `world_size`.
  std::map<std::string, std::string> settings;

  std::vector<std::string> faults;  // Each completes a sentence that starts with the file's name.
  bool ending_known = false;
  bool in_child = false;  // The work was done below the program, whose success need not be the worker's.
  bool partial = false;   // Only a part of the run was asked for.
  bool simulated = false;
  std::vector<std::string> copies;  // Other files that hold the same. No summary keeps them.

  std::vector<std::string> texts;
  std::vector<Gpu> gpus;
  std::map<std::string, Counters> counters;  // By kernel.

  std::string setting(const std::string& key) const {
    const auto found = settings.find(key);
    return found == settings.end() ? "" : found->second;
  }

  bool is_only_logs() const { return settings.contains("bundle") || setting("content") == "logs"; }

  // Whether its times are a counter profiler's, which serialises and replays kernels.
  bool replayed() const { return setting("kernel_timing") == "replayed"; }
  bool has_timeline() const { return !replayed() && setting("timeline") != "none"; }
};

}  // namespace hindsight::diff
