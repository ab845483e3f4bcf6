#pragma once

#include <map>
#include <set>

#include "collector/machine/kernel_log.h"
#include "formats/batch.h"

namespace hindsight::machine {

// Turns Xids and lost GPUs into notes.
//
// The kernel and NVML report the same fault, often many times, and on a shared machine it may be another
// job's. So a fault waits a moment for the other source and for the run's own records, and then gives one
// note, which is an error unless there is evidence that it is not the run's. Times are the capture's.
class FaultNotes {
 public:
  // With `whole_machine` there is no program, and every fault counts.
  explicit FaultNotes(bool whole_machine);

  void add_gpu(const hind::Device& gpu) { gpus_[gpu.ordinal()] = gpu; }
  void set_instance(int64_t device, int64_t instance) { instances_[device] = instance; }

  // The GPU's NVML index, if it is known.
  int64_t device_of(const GpuFault& fault) const;

  // Learns the run's processes and the GPUs that they see and use.
  void observe(const Batch& batch);

  void add(GpuFault fault, int64_t time);

  // Adds the notes that have waited long enough by `time`.
  void write(hind::Facts& facts, int64_t time);

 private:
  using Place = std::pair<int64_t, int64_t>;    // A pid and its ordinal for a GPU.
  using Key = std::pair<std::string, int64_t>;  // A GPU and an Xid.

  struct Incident {
    GpuFault fault;
    std::set<int64_t> pids;
    int64_t first = 0;
    int64_t last = 0;
    bool judged = false;
  };

  enum class Owner { kRun, kUnknown, kOtherProcess, kOtherGpu };

  Owner owner_of(const Incident& incident) const;
  bool is_affected(const hind::Device& cuda_device, const GpuFault& fault) const;
  bool lists_instance(const std::string& uuid) const;
  void write_note(const Incident& incident, const Key& key, hind::Facts& facts);

  const bool whole_machine_;
  const bool pids_comparable_;
  std::map<int64_t, hind::Device> gpus_;
  std::map<int64_t, int64_t> instances_;
  std::set<int64_t> pids_;
  std::map<Place, hind::Device> visible_;
  std::set<Place> used_;
  std::map<Key, Incident> incidents_;
  std::set<std::pair<Key, bool>> noted_;
};

}  // namespace hindsight::machine
