#include "collector/machine/monitor.h"

#include <unistd.h>

#include <algorithm>

#include "collector/clock.h"
#include "collector/machine/driver_files.h"
#include "collector/machine/gpu_watch.h"
#include "formats/facts.h"
#include "formats/privacy.h"

namespace hindsight::machine {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollPeriod = 20ms;
constexpr auto kLongestSilence = 30s;     // Starting eight GPUs without persistence mode takes many seconds.
constexpr auto kWaitForDescription = 2s;  // From the start, so that only a short run waits at all.
constexpr auto kWaitForLastRound = 250ms;
constexpr int kErrorSeverity = 3;

constexpr const char* kHungAdvice =
    "A driver that does not answer often has a hung GPU: look for Xids in the kernel's log.";

}  // namespace

Monitor::Monitor(launcher::Timeline& timeline, std::chrono::nanoseconds period, bool whole_machine)
    : timeline_(timeline), period_(period), pid_(getpid()), faults_(whole_machine) {
  if (period_ > 0s) {
    gpus_.emplace([period](Probe::Link& link) { watch_gpus(link, period); });
  } else {
    add_note(facts(), hind::Note::INFO, "telemetry-off",
             "Telemetry was turned off, so there are no samples or GPU settings.");
  }
}

int64_t Monitor::now() const { return timeline_.since_zero(now_ns(CLOCK_REALTIME)); }

void Monitor::add_sample(int64_t time, int64_t device, const char* name, double value) {
  Definitions& definitions = timeline_.batch.definitions;
  timeline_.add(hind::SAMPLE, {.start = std::max<int64_t>(time, 0),
                               .track = definitions.tracks.intern({.pid = pid_, .device = device}),
                               .name = definitions.text.intern(name),
                               .reading = value});
}

void Monitor::add_log(int64_t time, int64_t device, int severity, const char* source,
                      const std::string& text) {
  Definitions& definitions = timeline_.batch.definitions;
  const std::array attributes{Attribute{definitions.text.intern("source"), definitions.text.intern(source)}};
  timeline_.add(hind::LOG, {.start = std::max<int64_t>(time, 0),
                            .track = definitions.tracks.intern({.pid = pid_, .device = device}),
                            .name = definitions.text.intern(mask_secrets(text)),
                            .attributes = definitions.attributes.intern(attributes),
                            .status = severity});
}

void Monitor::warn(const std::string& problem, const std::string& advice) {
  add_note(facts(), hind::Note::WARNING, "no-gpu-telemetry", problem, advice);
}

void Monitor::sample_host() {
  const int64_t time = now();
  for (const HostSample& sample : host_.sample()) add_sample(time, kMissing, sample.name, sample.value);
}

// The log's clock drifts from ours, but a message was written between the last reading and this one.
void Monitor::read_kernel_log() {
  const int64_t began = now();
  const std::vector<KernelMessage> messages = kernel_log_.read();
  const int64_t ended = now();
  const int64_t offset = ended - now_ns(CLOCK_MONOTONIC);
  for (const KernelMessage& message : messages) {
    const int64_t time = std::min(std::max(message.uptime_ns + offset, kernel_log_read_), ended);
    const std::optional<GpuFault> fault = fault_in(message.text);
    add_log(time, fault ? faults_.device_of(*fault) : kMissing, message.severity, "kernel", message.text);
    if (fault) faults_.add(*fault, time);
  }
  kernel_log_read_ = began;
}

void Monitor::add_gpus(const std::string& serialised_facts) {
  hind::Facts described;
  if (!described.ParseFromString(serialised_facts)) return;
  for (hind::Device& device : *described.mutable_device()) {
    device.set_pid(pid_);
    faults_.add_gpu(device);
  }
  concatenate_facts(facts(), described);
  gpus_described_ = true;
}

void Monitor::handle(const Probe::Message& message) {
  switch (message.type) {
    case kNvmlAbsent:
      if (kernel_module()) {
        warn("There is no GPU telemetry, because " + std::string(nvml::kSoname) + " was not found.",
             "Install the driver's NVML library. In a container, add `utility` to "
             "NVIDIA_DRIVER_CAPABILITIES.");
      }
      break;
    case kNvmlFailed:
      warn("There is no GPU telemetry, because NVML did not start: " + message.bytes + ".",
           "Run `hindsight doctor`.");
      break;
    case kGpuInstance:
      faults_.set_instance(message.as<GpuInstance>().device, message.as<GpuInstance>().instance);
      break;
    case kGpuFacts:
      add_gpus(message.bytes);
      break;
    case kGpuSample: {
      const auto sample = message.as<GpuSample>();
      add_sample(timeline_.since_zero(sample.realtime_ns), sample.device, sample.name(), sample.value);
      break;
    }
    case kGpuXid:
    case kGpuLost: {
      const auto event = message.as<GpuEvent>();
      const int64_t time = timeline_.since_zero(event.realtime_ns);
      const std::string gpu = "GPU " + std::to_string(event.device);
      add_log(
          time, event.device, kErrorSeverity, "nvml",
          message.type == kGpuLost ? gpu + " is lost" : "Xid " + std::to_string(event.xid) + " on " + gpu);
      faults_.add({.xid = event.xid,
                   .lost = message.type == kGpuLost || event.xid == kFallenOffTheBus,
                   .instance = event.instance,
                   .device = event.device},
                  time);
      break;
    }
    default:
      silence_ = {};
  }
}

// Bounded, so that a flood of Xids cannot keep the launcher from its other work.
void Monitor::receive(Clock::time_point deadline) {
  constexpr int kMostMessages = 10'000;
  for (int count = 0; gpus_ && count < kMostMessages; ++count) {
    const auto message = gpus_->receive(deadline);
    if (!message) break;
    handle(*message);
  }
  if (!gpus_ || !gpus_->ended()) return;
  if (!gpus_->failure().empty())
    warn("GPU telemetry stopped, because the process that reads NVML " + gpus_->failure() + ".",
         "Run `hindsight doctor`.");
  gpus_.reset();
}

void Monitor::poll() {
  const Clock::time_point time = Clock::now();
  if (time - last_poll_ < kPollPeriod) return;
  // Time in which this process was stopped does not count against NVML.
  silence_ += std::min<Clock::duration>(time - last_poll_, 1s);
  last_poll_ = time;

  receive({});
  if (gpus_ && !stalled_ && silence_ > period_ + kLongestSilence) {
    stalled_ = true;
    warn("NVML stopped answering for 30 s or more, so GPU telemetry has a hole or ends early.", kHungAdvice);
  }
  read_kernel_log();
  if (period_ > 0s && time >= next_host_sample_) {
    next_host_sample_ = time - next_host_sample_ < period_ ? next_host_sample_ + period_ : time + period_;
    sample_host();
  }
  faults_.write(facts(), now());
}

void Monitor::finish() {
  if (gpus_) gpus_->ask_to_stop();
  receive({});
  receive(std::max(Clock::now() + kWaitForLastRound,
                   gpus_described_ ? started_ : started_ + kWaitForDescription));
  if (gpus_ && !gpus_described_ && !stalled_) {
    warn("There is no GPU telemetry, because NVML had not answered when the run ended.",
         std::string("Persistence mode makes NVML start sooner. ") + kHungAdvice);
  } else if (gpus_ && !stalled_ && silence_ > period_ + kWaitForDescription) {
    warn("NVML stopped answering, so GPU telemetry ends early.", kHungAdvice);
  }
  gpus_.reset();
  read_kernel_log();
  if (kernel_log_.overrun()) {
    add_note(facts(), hind::Note::INFO, "kernel-log-overrun",
             "The kernel overwrote some of its messages before they were read. Any about GPUs are missing.");
  }
  if (period_ > 0s) sample_host();
  faults_.observe(timeline_.batch);
  faults_.write(facts(), INT64_MAX);
}

}  // namespace hindsight::machine
