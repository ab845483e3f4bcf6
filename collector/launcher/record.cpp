#include "collector/launcher/record.h"

#include <sys/resource.h>
#include <unistd.h>

#include "collector/counters/recording.h"
#include "collector/doctor/doctor.h"
#include "collector/launcher/cupti_search.h"
#include "collector/launcher/descendants.h"
#include "collector/launcher/injected_library.h"
#include "collector/launcher/out_of_memory.h"
#include "collector/launcher/output_name.h"
#include "collector/launcher/recorder.h"
#include "collector/launcher/run_facts.h"
#include "collector/launcher/spool_place.h"
#include "collector/machine/monitor.h"
#include "collector/messages.h"
#include "collector/nvtx_abi.h"
#include "formats/facts.h"
#include "formats/privacy.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kSegmentPeriod = 500ms;
constexpr auto kBusyPause = 1ms;
constexpr auto kIdlePause = 10ms;
constexpr auto kGraceForChildren = 1s;
constexpr int64_t kGraceForLateRecordsNs = 1'000'000'000;

// The key decides too, as in api_token=...
std::string masked_value(const std::string& key, const std::string& value) {
  const std::string masked = mask_command({key + "=" + value})[0];
  return masked.substr(masked.find('=') + 1);
}

// Each recorded process takes a descriptor. The program must not inherit the higher limit.
class ManyDescriptors {
 public:
  ManyDescriptors() {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit raised{before_.rlim_max, before_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &raised);
  }
  ~ManyDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

// A spool folder that goes with the recording, unless the launcher is killed.
struct TemporarySpoolPlace : SpoolPlace {
  explicit TemporarySpoolPlace(const RecordOptions& options)
      : SpoolPlace(create_in(options.spool_parent.empty()
                                 ? choose_spool_parent(fs::absolute(options.output).parent_path())
                                 : fs::path(options.spool_parent))) {}
  ~TemporarySpoolPlace() {
    if (!kept) remove();
  }

  bool kept = false;
};

CaptureOutput open_output(const RecordOptions& options, const std::string& spool) {
  auto [file, created] = claim_output(options.output, options.force);
  if (options.keep.limited() && !fs::is_regular_file(options.output))
    throw Error(options.output, "is not an ordinary file, which --keep-last needs.");
  return {CaptureFile(std::move(file), spool), spool, options.keep, created};
}

class Recording {
 public:
  Recording(const RecordOptions& options, HeldSignals& signals) : options_(options), signals_(signals) {
    recorder_.before_segment = [this] { before_segment(); };
  }

  hind::Ending run() {
    describe();
    if (options_.command.empty()) {
      start_clock();
      collector::tell("recording the machine, with no program. Ctrl-C or SIGTERM ends it.");
      while (signals_.requests_to_end() == 0 && timeline_.now() < timeline_.window.end()) step();
      finish(timeline_.now());
      return {};
    }
    start_program();
    const ManyDescriptors descriptors;
    while (!child_->ending()) step();
    const int64_t ended = timeline_.now();
    if (!finished_) out_of_memory_.explain(*child_->ending(), facts());
    wait_for_stragglers();
    hind::Ending ending = *child_->ending();
    if (relay_ && relay_->lost_output()) {
      add_note(facts(), hind::Note::ERROR, "output-not-written",
               "Some of the program's output could not be written.",
               "Free some space where it goes. The capture has its lines.");
      // The program never saw the error, and its success would hide the loss.
      if (!ending.has_signal() && ending.exit_status() == 0) ending.set_exit_status(1);
    }
    if (!finished_) finish(std::max(ended, last_straggler_ns_));
    return ending;
  }

 private:
  hind::Facts& facts() { return timeline_.batch.facts; }

  hind::Process& add_process() {
    hind::Process& process = *facts().add_process();
    process.set_pid(child_->pid());
    return process;
  }

  void describe() {
    describe_run(options_.command, *facts().mutable_run());
    describe_machine(facts());
    if (driver_version_) add_setting(facts(), "cuda_driver_version", std::to_string(*driver_version_));
    for (const auto& [key, value] : options_.labels)
      add_setting(facts(), "label." + key, masked_value(key, value));
    timeline_.window = Window(options_.window);
    if (options_.window.limited() && !options_.command.empty())
      add_note(facts(), hind::Note::INFO, "part-of-run",
               "Only events that began in the chosen part of the run were kept.");
    if (options_.no_output)
      add_note(facts(), hind::Note::INFO, "output-off",
               "The program's output was left out, as --no-output asked.");
  }

  void start_clock() {
    timeline_.time_zero_ns = now_ns(CLOCK_REALTIME);
    facts().mutable_run()->set_time_zero_ns(timeline_.time_zero_ns);
    facts().mutable_run()->set_start_ns(0);
  }

  void arrange_injection() const {
    const std::filesystem::path library = injected_library();
    if (access(library.c_str(), R_OK) != 0)
      throw Error(library, "is missing. Keep the bin and lib folders of Hindsight side by side.");
    setenv("CUDA_INJECTION64_PATH", library.c_str(), 1);
    setenv(nvtx::kInjectionVariable, library.c_str(), 1);
    setenv(spool::kDirectoryVariable, place_.path().c_str(), 1);
    setenv(spool::kCuptiCandidatesVariable,
           cupti_candidates(driver_version_, library.parent_path(), options_.command).c_str(), 1);
    setenv(spool::kGraphsVariable, options_.whole_graphs ? "whole" : "nodes", 1);
  }

  void hand_over_counters() {
    counters::Request request = options_.counters;
    request.from_ns = options_.window.delay_ns > 0 ? timeline_.time_zero_ns + options_.window.delay_ns : 0;
    request.profiler_calls = options_.window.profiler_calls;
    counters::hand_over(request, place_.path(), facts());
  }

  void start_program() {
    arrange_injection();
    const bool will_start = doctor::warn_if_unrecordable(options_.command[0], facts());
    if (!options_.no_output && !relay_.emplace().covers_all_streams())
      add_gap(facts(), hind::Gap::DROPPED,
              "The program's output was not recorded: no relay could be started.");
    if (options_.wait_for_children) descendants_.emplace();
    start_clock();
    hand_over_counters();
    // The capture must name its spool before the program can put anything there, or a kill would lose both.
    // A mistyped command must leave the file as it is.
    if (will_start) recorder_.write_segment();
    child_.emplace(options_.command, signals_,
                   relay_ ? relay_->take_redirections() : std::vector<OutputRelay::Redirection>());
    for (std::error_code ignored; const std::string& file : options_.superseded) fs::remove(file, ignored);
    add_process().set_name(fs::path(options_.command[0]).filename().string());
  }

  void step() {
    const bool busy = !finished_ && record_or_give_up();
    const std::optional<siginfo_t> signal = signals_.wait(busy        ? kBusyPause
                                                          : finished_ ? 10 * kIdlePause
                                                                      : kIdlePause);
    if (signal && child_) child_->handle(*signal);
    if (signal && signal->si_signo == SIGTSTP && (!child_ || child_->ending())) suspend_launcher();
  }

  // Whatever goes wrong here, such as running out of memory, the program is still seen to its end.
  bool record_or_give_up() {
    try {
      return record_what_is_new();
    } catch (const std::exception& error) {
      if (!child_) throw;
      finished_ = place_.kept = true;
      collector::tell(std::string("recording failed: ") + error.what() + ". Run `hindsight recover " +
                      options_.output + "` when the program has ended.");
      return false;
    }
  }

  bool record_what_is_new() {
    const bool busy = spools_.drain();
    monitor_.poll();
    if (Clock::now() >= next_segment_) {
      next_segment_ = Clock::now() + kSegmentPeriod;
      spools_.tick();
      out_of_memory_.tick();
      if (descendants_) descendants_->reap(child_->pid());
      recorder_.write_segment();
    }
    // The capture is then complete and can be taken away, while the program runs on.
    if (child_ && !child_->ending() && timeline_.now() - kGraceForLateRecordsNs > timeline_.window.end())
      finish(timeline_.now());
    return busy;
  }

  // The clock samples show a step of the system clock, and when a killed recording was last alive.
  void before_segment() {
    monitor_.observe(timeline_.batch);
    add_clock_samples(facts(), timeline_.now());
  }

  // A further Ctrl-C or SIGTERM ends any of these waits.
  void wait_for_stragglers() {
    const int requests = signals_.requests_to_end();
    const auto patient = [&] { return signals_.requests_to_end() == requests; };
    const auto deadline = Clock::now() + kGraceForChildren;
    while (patient() && ((descendants_ && requests == 0 && descendants_->reap(0)) ||
                         (!finished_ && Clock::now() < deadline && spools_.writer()))) {
      step();
      last_straggler_ns_ = timeline_.now();
    }
    if (!relay_) return;
    relay_->ask_to_catch_up();
    while (patient() && !relay_->caught_up(kIdlePause)) step();
  }

  void explain_what_is_missing() {
    explain_missing_gpu_data(spools_.gpu_outcome(), driver_version_.has_value(), facts());
    if (spools_.gpu_outcome().saw_work && !spools_.gpu_outcome().counters_answered)
      counters::explain_nothing_counted(options_.counters, facts());
    const std::optional<int64_t> begin = timeline_.window.begin();
    if (begin && *begin < timeline_.now()) return;
    const std::string cause = begin                           ? "the program ended within the --delay"
                              : options_.window.range.empty() ? "the program never called cudaProfilerStart"
                                                              : "no range had the name given to --range";
    add_note(facts(), hind::Note::WARNING, "never-started", "No events were kept, because " + cause + ".",
             "Record without that option to see what the program does, and when.");
    collector::tell("no events were kept, because " + cause + ".");
  }

  void finish(int64_t end) {
    finished_ = true;
    spools_.finish(timeline_.now() >= timeline_.window.end());
    monitor_.finish();
    if (child_) explain_what_is_missing();
    if (const std::optional<int64_t> begin = timeline_.window.begin(); begin > 0 && !options_.keep.limited())
      facts().mutable_run()->set_start_ns(std::min(*begin, end));
    facts().mutable_run()->set_end_ns(std::min(end, timeline_.window.end()));
    if (child_ && child_->ending())
      *add_process().mutable_ending() = *facts().mutable_ending() = *child_->ending();
    recorder_.write_segment();
    output_.close();
    place_.remove();
    collector::tell(output_.summary() +
                    (child_ && !child_->ending() ? " The program runs on unrecorded." : ""));
  }

  const RecordOptions& options_;
  HeldSignals& signals_;
  TemporarySpoolPlace place_{options_};
  CaptureOutput output_ = open_output(options_, place_.path());
  Recorder recorder_{place_.path(), output_};
  Timeline& timeline_ = recorder_.timeline;
  SpoolFolder& spools_ = recorder_.spools;
  machine::Monitor monitor_{timeline_, options_.telemetry_period, options_.command.empty()};
  const std::optional<int> driver_version_ = cuda_driver_version();
  OutOfMemoryWatch out_of_memory_;
  std::optional<OutputRelay> relay_;
  std::optional<Descendants> descendants_;
  std::optional<Child> child_;
  Clock::time_point next_segment_;
  int64_t last_straggler_ns_ = 0;
  bool finished_ = false;
};

}  // namespace

hind::Ending record(const RecordOptions& options, HeldSignals& signals) {
  return Recording(options, signals).run();
}

}  // namespace hindsight::launcher
