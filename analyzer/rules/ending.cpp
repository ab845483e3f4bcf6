// Rules about how a run stopped.

#include <fmt/format.h>

#include <csignal>

#include "analyzer/rules/rules.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

constexpr int64_t kOutOfMemory = 2;

bool was_told_to_stop(const hind::Ending& ending) {
  return ending.signal() == SIGINT || ending.signal() == SIGTERM || ending.signal() == SIGHUP;
}

std::string advice_on_ending(const hind::Ending& ending) {
  if (was_told_to_stop(ending))
    return "The program was told to stop, so the capture covers only part of the run.";
  switch (ending.signal()) {
    case 0:
      return "The program reported its own failure; its output should say why.";
    case SIGKILL:
      return "SIGKILL usually comes from the out-of-memory killer or a job scheduler. Check `dmesg` and the "
             "job's log.";
    default:
      return "Any ranges and calls that were still open show what the program was doing.";
  }
}

// An exception from long before the end was handled. Of the signals, only an abort follows from one.
const RaisedException* fatal_exception(const Report& report, size_t at) {
  constexpr int64_t kLongestShutdown = 60'000'000'000;
  const Origin& origin = report.analysis.origins[at];
  const auto raised = report.logs.exceptions.find(at);
  const int64_t signal = origin.facts.ending().signal();
  if (raised == report.logs.exceptions.end() || (signal != 0 && signal != SIGABRT)) return nullptr;
  const int64_t end = std::max(origin.facts.run().end_ns(), origin.extent.end);
  return Interval{raised->second.time, end}.length() <= kLongestShutdown ? &raised->second : nullptr;
}

// With its message only if that is short.
std::string brief_text(const RaisedException& raised) {
  constexpr size_t kLongest = 60;
  return raised.text.size() <= kLongest ? raised.text : raised.text.substr(0, raised.text.find(':'));
}

}  // namespace

void abnormal_ending(const Report& report, std::vector<Finding>& findings) {
  Finding finding{"abnormal-ending", hind::Note::ERROR};
  std::vector<std::string> of_exception;
  bool names_a_failure = false;
  for (size_t at = 0; at < report.analysis.origins.size(); ++at) {
    const Origin& origin = report.analysis.origins[at];
    if (!origin.ended_abnormally()) continue;
    const hind::Ending& ending = origin.facts.ending();
    const RaisedException* raised = fatal_exception(report, at);
    const std::string text =
        ending_text(ending) + (raised == nullptr ? "" : ", after " + brief_text(*raised));
    finding.evidence.push_back(report.analysis.where(origin) + text);
    // When one rank fails, its launcher tells the others to stop.
    if (names_a_failure || (!finding.title.empty() && was_told_to_stop(ending))) continue;
    names_a_failure = !was_told_to_stop(ending);
    finding.title = (ending.has_signal() ? "The program was " : "The program ") + text;
    finding.advice = advice_on_ending(ending);
    if (raised == nullptr) continue;
    of_exception = {fmt::format("Its last Python traceback, at {}, ends with {}",
                                duration_text(origin.time_into_run(raised->time)), raised->text)};
    finding.advice = "Likely, that exception ended the run. `hindsight logs` prints the whole traceback.";
  }
  if (finding.evidence.empty()) return;
  if (report.analysis.runs.size() == 1 && report.analysis.runs.front().size() == 1) {
    const Origin& origin = report.analysis.origins[report.analysis.runs.front().front()];
    const hind::Run& run = origin.facts.run();
    finding.evidence = of_exception;
    if (run.has_start_ns() && run.has_end_ns()) {
      const std::string length = duration_text(Interval{run.start_ns(), run.end_ns()}.length());
      const bool is_tail = origin.has_note("keep-last");
      finding.evidence.push_back(is_tail ? "Only its last " + length + " were kept."
                                         : "It had been recorded for " + length + ".");
    }
  }
  findings.push_back(std::move(finding));
}

void failed_calls(const Report& report, std::vector<Finding>& findings) {
  const Analysis& analysis = report.analysis;
  Finding probes{"failed-calls",
                 hind::Note::INFO,
                 "Some CUDA calls returned an error",
                 {},
                 "Libraries probe with calls that may fail, so these matter only if the program misbehaved."};
  Finding before_death{"failed-before-ending", hind::Note::ERROR};
  for (const FailedCalls& calls : analysis.failed_calls) {
    if (calls.fatal()) continue;
    const Origin& origin = analysis.origins[calls.origin];
    const std::string call =
        fmt::format("{}{} returned {}", analysis.where(origin), calls.name, status_text(calls.status));
    const std::string times = calls.count == 1 ? "" : counted(calls.count, "time") + ", first ";
    // It may be why the program gave up if no kernel was launched after it.
    const bool work_followed = std::ranges::any_of(report.profile.processes, [&](const LastMoments& it) {
      return it.origin == calls.origin && it.last_launch > calls.last_start;
    });
    const hind::Ending& ending = origin.facts.ending();
    const bool gave_up = origin.ended_abnormally() && ending.signal() != SIGKILL && !was_told_to_stop(ending);
    const bool suspect = gave_up && !work_followed && !is_routine_status(calls.status);
    Finding& finding = suspect ? before_death : probes;
    finding.evidence.push_back(fmt::format("{}, {}{} into the recording", call, times,
                                           duration_text(origin.time_into_run(calls.first_start))));
    finding.places.push_back({calls.origin, {calls.first_start, calls.first_start}});
    if (!suspect || !before_death.title.empty()) continue;
    before_death.title = "Likely, the program gave up because " + call;
    before_death.advice =
        calls.status == kOutOfMemory
            ? "`hindsight stats memory` shows the peak, and whether other processes held GPU memory."
            : "No kernel was launched after it. The program's output should confirm that.";
  }
  for (Finding* finding : {&before_death, &probes}) {
    if (!finding->evidence.empty()) findings.push_back(std::move(*finding));
  }
}

}  // namespace hindsight
