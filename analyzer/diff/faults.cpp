#include "analyzer/diff/faults.h"

#include <fmt/format.h>

#include "analyzer/failed_calls.h"
#include "analyzer/logs/traceback.h"
#include "formats/privacy.h"

namespace hindsight::diff {
namespace {

// Log rules for what a process does not survive.
constexpr std::string_view kFatalLines =
    "cuda-kernel-fault cuda-assertion cuda-watchdog cuda-ecc-error cuda-nvlink-error cuda-peer-access "
    "nccl-timeout rank-failed child-crashed";

// Programs catch these and go on, and a pipe can hold their message back until they exit. One that is not
// caught comes with a traceback or an abort.
constexpr std::string_view kOftenCaught = "cuda-out-of-memory host-allocation-failed";

bool is_own_output(const logs::Stream& stream) {
  return stream.is_recorded() && (stream.sources.contains("stdout") || stream.sources.contains("stderr"));
}

}  // namespace

std::vector<std::string> faults_of(const Timeline& timeline) {
  const hind::Facts& facts = timeline.source.facts;
  std::vector<std::string> faults;
  if (timeline.source.ended_abnormally())
    faults.push_back("did not end well: " + ending_text(facts.ending()) + ".");
  // A launcher script can exit with 0 after the process that did the work has died.
  for (const hind::Process& process : facts.process()) {
    const bool failed = process.ending().has_signal() || process.ending().exit_status() != 0;
    if (failed && faults.empty() && std::ranges::count(timeline.lanes, process.pid(), &Lane::pid) > 0)
      faults.push_back("did not end well: the process that used the GPU " + ending_text(process.ending()) +
                       ".");
  }
  if (!timeline.fatal_calls.empty()) {
    const Incomplete& call = timeline.fatal_calls.front();
    faults.push_back(
        fmt::format("had a GPU fault: {} returned {}.", timeline.name(call), status_text(call.status)));
  }
  for (const hind::Note& note : facts.note()) {
    if (note.id() == "xid" || note.id() == "gpu-lost") faults.push_back("had a GPU fault: " + note.text());
  }
  if (!facts.gap().empty()) faults.push_back("lacks data: " + facts.gap(0).text());
  const auto is_kernel = [&](const Incomplete& it) {
    return timeline.kind(it) == hind::KERNEL && it.status == kUnfinished;
  };
  if (faults.empty() && (!facts.has_ending() || works_in_child(timeline)) &&
      std::ranges::any_of(timeline.unfinished, is_kernel))
    faults.emplace_back("stops while a kernel is still running.");
  for (std::string& fault : faults) fault = mask_secrets(fault);
  return faults;
}

Needs PrintedFaultSink::needs() const {
  Needs needs = scan_.needs();
  // No line of a text log is a recording's own.
  needs.pick_lines = [](std::string_view, std::vector<size_t>&) {};
  return needs;
}

std::map<uint32_t, PrintedFaults> PrintedFaultSink::finish() {
  const logs::Scan scan = scan_.finish();
  std::map<uint32_t, PrintedFaults> faults;
  // A summary keeps these texts, so they quote no output.
  const auto add_survivable = [&](const logs::Stream& stream, const logs::LogTime& time,
                                  const std::string& what) {
    PrintedFaults& own = faults[stream.origin];
    if (time.own_ns.value_or(INT64_MIN) <= own.last_time) return;
    own.last = "did no more work after it printed " + what + ".";
    own.last_time = time.own_ns.value_or(INT64_MIN);
  };
  for (const logs::Stream& stream : scan.streams) {
    if (is_own_output(stream)) {
      add_survivable(stream, stream.exception_time,
                     fmt::format("a Python traceback ({})", logs::exception_name(stream.exception)));
    }
  }
  for (const logs::Incident& it : scan.incidents) {
    if (!is_own_output(*it.stream) || it.rule->title.empty()) continue;
    const std::string_view id = it.rule->id;
    std::string& fatal = faults[it.stream->origin].fatal;
    if (fatal.empty() && logs::lists(kFatalLines, id)) fatal = fmt::format("printed a fatal error ({}).", id);
    if ((it.rule->severity == hind::Note::ERROR && !logs::lists(kOftenCaught, id)) || id == "process-aborted")
      add_survivable(*it.stream, it.last, fmt::format("an error ({})", id));
  }
  return faults;
}

int64_t last_work_time(const Timeline& timeline) {
  int64_t last = INT64_MIN;
  for (const Work& work : timeline.work) {
    if (timeline.kind(work) == hind::KERNEL || timeline.kind(work) == hind::GRAPH)
      last = std::max(last, timeline.launch_time(work));
  }
  const size_t scopes = timeline.scopes.size();
  return last == INT64_MIN && scopes > 0 ? timeline.scopes[scopes - 1].start : last;
}

bool works_in_child(const Timeline& timeline) {
  const hind::Facts& facts = timeline.source.facts;
  const auto works = [&](const hind::Process& process) {
    return std::ranges::any_of(timeline.lanes,
                               [&](const Lane& it) { return !it.has_work() || it.pid == process.pid(); });
  };
  return facts.has_ending() && std::ranges::any_of(facts.process(), [&](const hind::Process& it) {
           return !it.has_ending() && works(it);
         });
}

}  // namespace hindsight::diff
