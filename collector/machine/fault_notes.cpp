#include "collector/machine/fault_notes.h"

#include <unistd.h>

#include <algorithm>

#include "collector/machine/host_description.h"
#include "formats/facts.h"
#include "formats/privacy.h"

namespace hindsight::machine {
namespace {

// Longer than the run's records take to reach a segment.
constexpr int64_t kWaitNs = 1'500'000'000;
constexpr size_t kMostPidsOfIncident = 64;
constexpr size_t kMostProcesses = 100'000;

// These end one process's work. The rest concern the whole GPU, whichever process they name.
bool stays_in_one_process(int64_t xid) {
  return std::ranges::count(std::array<int64_t, 7>{13, 31, 43, 45, 68, 69, 94}, xid) > 0;
}

std::string gpu_text(const GpuFault& fault) {
  if (fault.device == kMissing) return fault.pci_bus.empty() ? "a GPU" : "the GPU at " + fault.pci_bus;
  return "GPU " + std::to_string(fault.device) + (fault.pci_bus.empty() ? "" : " (" + fault.pci_bus + ")");
}

std::string time_text(int64_t time) {
  const int64_t tenths = std::max<int64_t>(time, 0) / 100'000'000;
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " s into the recording";
}

}  // namespace

FaultNotes::FaultNotes(bool whole_machine)
    : whole_machine_(whole_machine), pids_comparable_(shares_pids_with_kernel()) {}

int64_t FaultNotes::device_of(const GpuFault& fault) const {
  if (fault.device != kMissing || fault.pci_bus.empty()) return fault.device;
  const auto gpu =
      std::ranges::find(gpus_, fault.pci_bus, [](const auto& it) { return it.second.pci_bus(); });
  return gpu == gpus_.end() ? kMissing : gpu->first;
}

void FaultNotes::observe(const Batch& batch) {
  const int64_t own_pid = getpid();
  for (const hind::Process& process : batch.facts.process()) {
    if (pids_.size() < kMostProcesses) pids_.insert(process.pid());
  }
  for (const hind::Device& device : batch.facts.device()) {
    if (device.pid() == own_pid || device.uuid().empty() || visible_.size() >= kMostProcesses) continue;
    hind::Device& kept = visible_[{device.pid(), device.ordinal()}];
    kept.set_uuid(device.uuid());
    kept.set_mig_uuid(device.mig_uuid());
  }
  for (Id id = 1; id < batch.definitions.tracks.size() && used_.size() < kMostProcesses; ++id) {
    const Track track = batch.definitions.tracks[id];
    if (track.device != kMissing && track.pid != own_pid) used_.emplace(track.pid, track.device);
  }
}

void FaultNotes::add(GpuFault fault, int64_t time) {
  if (const auto gpu = gpus_.find(fault.device); gpu != gpus_.end()) fault.pci_bus = gpu->second.pci_bus();
  const Key key{fault.pci_bus.empty() ? std::to_string(fault.device) : fault.pci_bus,
                fault.lost ? kMissing : fault.xid};
  const auto [entry, is_new] = incidents_.try_emplace(key);
  Incident& incident = entry->second;
  if (is_new || (incident.judged && time - incident.last > kWaitNs))
    incident = {.fault = fault, .first = time};
  if (incident.judged) incident.first = time;
  incident.judged = false;
  incident.last = time;
  if (incident.fault.details.empty()) incident.fault.details = fault.details;
  if (incident.fault.xid == kMissing) incident.fault.xid = fault.xid;
  if (incident.fault.instance == kMissing) incident.fault.instance = fault.instance;
  const bool is_run = pids_.contains(fault.pid);
  if (fault.pid <= 0 || (!is_run && incident.pids.size() >= kMostPidsOfIncident)) return;
  if (incident.pids.insert(fault.pid).second && is_run) incident.fault.details = fault.details;
  incident.fault.pid_is_owner |= fault.pid_is_owner;
}

bool FaultNotes::is_affected(const hind::Device& cuda_device, const GpuFault& fault) const {
  return std::ranges::any_of(gpus_, [&](const auto& entry) {
    const auto& [ordinal, gpu] = entry;
    if (gpu.uuid() != gpus_.at(fault.device).uuid()) return false;
    // An instance is known by its own UUID, or by its GPU's where NVML does not list it.
    if (gpu.mig_uuid().empty())
      return gpu.uuid() == cuda_device.uuid() && !lists_instance(cuda_device.mig_uuid());
    const auto instance = instances_.find(ordinal);
    return gpu.mig_uuid() == cuda_device.mig_uuid() &&
           (fault.instance == kMissing || instance == instances_.end() || instance->second == fault.instance);
  });
}

bool FaultNotes::lists_instance(const std::string& uuid) const {
  return !uuid.empty() &&
         std::ranges::any_of(gpus_, [&](const auto& it) { return it.second.mig_uuid() == uuid; });
}

FaultNotes::Owner FaultNotes::owner_of(const Incident& incident) const {
  if (whole_machine_) return Owner::kRun;
  if (pids_comparable_ && !incident.pids.empty()) {
    if (std::ranges::any_of(incident.pids, [&](int64_t pid) { return pids_.contains(pid); }))
      return Owner::kRun;
    if (incident.fault.pid_is_owner && stays_in_one_process(incident.fault.xid)) return Owner::kOtherProcess;
  }
  const auto gpu = gpus_.find(incident.fault.device);
  if (visible_.empty()) return Owner::kUnknown;
  if (gpu == gpus_.end() || gpu->second.uuid().empty()) {
    // In a container NVML lists only the GPUs that were passed in, while the kernel logs them all.
    const bool all_placed =
        !gpus_.empty() && std::ranges::all_of(gpus_, [](const auto& it) { return it.second.has_pci_bus(); });
    return gpu == gpus_.end() && all_placed && !incident.fault.pci_bus.empty() ? Owner::kOtherGpu
                                                                               : Owner::kUnknown;
  }
  bool visible = false;
  for (const auto& [place, device] : visible_) {
    if (!is_affected(device, incident.fault)) continue;
    if (used_.contains(place)) return Owner::kRun;
    // A process whose first kernel is the one that failed has no finished work to show its GPU by.
    const auto work = used_.lower_bound({place.first, 0});
    visible |= work == used_.end() || work->first != place.first;
  }
  return visible ? Owner::kUnknown : Owner::kOtherGpu;
}

void FaultNotes::write_note(const Incident& incident, const Key& key, hind::Facts& facts) {
  const GpuFault& fault = incident.fault;
  const Owner owner = owner_of(incident);
  const bool counts = owner == Owner::kRun || owner == Owner::kUnknown;
  if (noted_.contains({key, true}) || !noted_.emplace(key, counts).second) return;

  const std::string xid = fault.xid == kMissing ? "" : "Xid " + std::to_string(fault.xid);
  std::string text = fault.lost ? "The driver lost " + gpu_text(fault) + (xid.empty() ? "" : " with " + xid)
                                : xid + " on " + gpu_text(fault);
  text += ", " + time_text(incident.first) + ".";
  if (owner == Owner::kUnknown) text += " It is not known whether this run used that GPU.";
  if (owner == Owner::kOtherProcess) text += " The driver names a process outside this run.";
  if (owner == Owner::kOtherGpu) text += " This run was not seen to use that GPU or MIG instance.";
  if (!fault.lost && !fault.details.empty()) text += " The driver said: " + mask_secrets(fault.details);

  const std::string id = fault.lost ? "gpu-lost" : "xid";
  if (!counts) {
    add_note(facts, hind::Note::WARNING, id + "-elsewhere", text,
             "If it recurs, tell whoever looks after this machine.");
  } else if (fault.lost) {
    add_note(facts, hind::Note::ERROR, id, text,
             "Restart the machine, then check the GPU's power, cooling and slot.");
  } else {
    add_note(
        facts, hind::Note::ERROR, id, text,
        stays_in_one_process(fault.xid) && fault.xid != 94
            ? "The program is the usual cause: run it under compute-sanitizer. If several programs fail on "
              "this GPU alone, test the GPU."
            : "Look the number up in NVIDIA's Xid catalogue, which says whether the GPU needs a reset.");
  }
}

void FaultNotes::write(hind::Facts& facts, int64_t time) {
  for (auto& [key, incident] : incidents_) {
    if (incident.judged || incident.first > time - kWaitNs) continue;
    incident.judged = true;
    incident.fault.device = device_of(incident.fault);
    write_note(incident, key, facts);
  }
}

}  // namespace hindsight::machine
