#pragma once

#include "collector/launcher/timeline.h"
#include "collector/machine/fault_notes.h"
#include "collector/machine/host_sampler.h"
#include "collector/machine/probe.h"

namespace hindsight::machine {

// Adds the machine's telemetry, GPU settings, kernel messages and faults to a recording.
// NVML runs in a Probe, so only `finish` ever waits, and not for long.
class Monitor {
 public:
  // A period of zero leaves out samples and never loads NVML. `whole_machine`: there is no program.
  Monitor(launcher::Timeline& timeline, std::chrono::nanoseconds period, bool whole_machine);

  // Cheap enough to call at any rate. The timeline's time zero must be set.
  void poll();

  // Call with every batch before it is written.
  void observe(const Batch& batch) { faults_.observe(batch); }

  void finish();

 private:
  using Clock = Probe::Clock;

  hind::Facts& facts() { return timeline_.batch.facts; }
  int64_t now() const;

  void add_sample(int64_t time, int64_t device, const char* name, double value);
  void add_log(int64_t time, int64_t device, int severity, const char* source, const std::string& text);
  void sample_host();
  void read_kernel_log();
  void receive(Clock::time_point deadline);
  void handle(const Probe::Message& message);
  void add_gpus(const std::string& serialised_facts);
  void warn(const std::string& problem, const std::string& advice);

  launcher::Timeline& timeline_;
  const std::chrono::nanoseconds period_;
  const int64_t pid_;
  const Clock::time_point started_ = Clock::now();
  KernelLog kernel_log_;
  HostSampler host_;
  FaultNotes faults_;
  std::optional<Probe> gpus_;
  bool gpus_described_ = false;
  bool stalled_ = false;
  Clock::duration silence_{};
  Clock::time_point last_poll_;
  Clock::time_point next_host_sample_;
  int64_t kernel_log_read_ = 0;
};

}  // namespace hindsight::machine
