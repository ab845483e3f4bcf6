#include "analyzer/diff/faults.h"

#include <fmt/format.h>

#include "analyzer/failed_calls.h"
#include "formats/privacy.h"

namespace hindsight::diff {
namespace {

// Log rules for what a process does not survive. Running out of memory is not one: programs catch it and go
// on.
constexpr std::string_view kFatalLines =
    "cuda-kernel-fault cuda-assertion cuda-watchdog cuda-ecc-error cuda-nvlink-error cuda-peer-access "
    "nccl-timeout rank-failed child-crashed";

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

std::map<uint32_t, std::string> PrintedFaultSink::finish() {
  const logs::Scan scan = scan_.finish();
  constexpr size_t kLongestQuote = 160;
  std::map<uint32_t, std::string> faults;
  for (const logs::Incident& it : scan.incidents) {
    const auto& sources = it.stream->sources;
    const bool is_output = sources.contains("stdout") || sources.contains("stderr");
    if (!it.stream->is_recorded() || !is_output || !logs::lists(kFatalLines, it.rule->id)) continue;
    faults.try_emplace(it.stream->origin, fmt::format("printed a fatal error: \"{:.{}}\".",
                                                      mask_secrets(it.text), kLongestQuote));
  }
  return faults;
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
