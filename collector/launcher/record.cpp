#include "collector/launcher/record.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>

#include "collector/clock.h"
#include "collector/launcher/capture_output.h"
#include "collector/launcher/child.h"
#include "collector/launcher/cupti_search.h"
#include "collector/launcher/run_facts.h"
#include "collector/launcher/spool_folder.h"
#include "collector/machine/monitor.h"
#include "collector/nvtx_abi.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kSegmentPeriod = 500ms;
constexpr auto kBusyPause = 1ms;
constexpr auto kIdlePause = 10ms;
constexpr auto kGraceForChildren = 1s;

std::filesystem::path injected_library() {
  auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" /
              HINDSIGHT_INJECTED_LIBRARY;
  if (access(path.c_str(), R_OK) != 0)
    throw Error(path, "is missing. Keep the bin and lib folders of Hindsight side by side.");
  return path;
}

// Each recorded process takes a descriptor. The program has started, so it keeps its own limit.
void allow_many_processes() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

class Recording {
 public:
  explicit Recording(const RecordOptions& options)
      : options_(options), output_(options.output, options.force) {
    timeline_.write = [this](const Batch& batch) {
      monitor_.observe(batch);
      output_.write(batch);
    };
  }

  hind::Ending run() {
    describe_run(options_.command, *facts().mutable_run());
    describe_machine(facts());
    if (driver_version_) add_setting(facts(), "cuda_driver_version", std::to_string(*driver_version_));
    arrange_injection();
    timeline_.time_zero_ns = now_ns(CLOCK_REALTIME);
    facts().mutable_run()->set_time_zero_ns(timeline_.time_zero_ns);
    facts().mutable_run()->set_start_ns(0);

    Child child(options_.command, signals_);
    allow_many_processes();
    add_process(child).set_name(std::filesystem::path(options_.command[0]).filename().string());
    do step(child);
    while (!child.ending());
    spools_.drain();
    for (const auto deadline = Clock::now() + kGraceForChildren; spools_.in_use() && Clock::now() < deadline;)
      step(child);
    finish(child);
    return *child.ending();
  }

 private:
  hind::Facts& facts() { return timeline_.batch.facts; }
  int64_t now() const { return timeline_.since_zero(now_ns(CLOCK_REALTIME)); }

  hind::Process& add_process(const Child& child) {
    hind::Process& process = *facts().add_process();
    process.set_pid(child.pid());
    return process;
  }

  void arrange_injection() const {
    const std::filesystem::path library = injected_library();
    setenv("CUDA_INJECTION64_PATH", library.c_str(), 1);
    setenv(nvtx::kInjectionVariable, library.c_str(), 1);
    setenv(spool::kDirectoryVariable, spools_.path().c_str(), 1);
    setenv(spool::kCuptiCandidatesVariable,
           cupti_candidates(driver_version_, library.parent_path(), options_.command).c_str(), 1);
    setenv(spool::kGraphsVariable, options_.whole_graphs ? "whole" : "nodes", 1);
  }

  void step(Child& child) {
    const bool busy = spools_.drain();
    monitor_.poll();
    if (Clock::now() >= next_segment_) {
      next_segment_ = Clock::now() + kSegmentPeriod;
      spools_.tick();
      write_segment();
    }
    child.wait(busy ? kBusyPause : kIdlePause);
  }

  // The clock samples show a step of the system clock, and when a killed recording was last alive.
  void write_segment() {
    for (const auto& [clock, id] :
         {std::pair(hind::MONOTONIC, CLOCK_MONOTONIC), {hind::BOOT, CLOCK_BOOTTIME}}) {
      hind::ClockSample& sample = *facts().add_clock_sample();
      sample.set_clock(clock);
      sample.set_origin_ns(now());
      sample.set_clock_ns(now_ns(id));
    }
    timeline_.flush();
  }

  void finish(const Child& child) {
    const int64_t end = now();
    spools_.finish();
    monitor_.finish();
    explain_missing_gpu_data(spools_.gpu_outcome(), driver_version_.has_value(), facts());
    facts().mutable_run()->set_end_ns(end);
    *facts().mutable_ending() = *child.ending();
    *add_process(child).mutable_ending() = *child.ending();
    write_segment();
    output_.close();
    std::fprintf(stderr, "hindsight: %s\n", output_.summary().c_str());
  }

  const RecordOptions& options_;
  const HeldSignals signals_;
  CaptureOutput output_;
  Timeline timeline_;
  SpoolFolder spools_{timeline_};
  machine::Monitor monitor_{timeline_, options_.telemetry_period, options_.command.empty()};
  const std::optional<int> driver_version_ = cuda_driver_version();
  Clock::time_point next_segment_;
};

}  // namespace

hind::Ending record(const RecordOptions& options) { return Recording(options).run(); }

}  // namespace hindsight::launcher
