// Rules about how a run stopped.

#include <fmt/format.h>

#include <csignal>

#include "analyzer/rules/rules.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

constexpr int64_t kOutOfMemory = 2;

std::string advice_on_ending(const hind::Ending& ending) {
  switch (ending.signal()) {
    case 0:
      return "The program reported its own failure; its output should say why.";
    case SIGKILL:
      return "SIGKILL usually comes from the out-of-memory killer or a job scheduler. Check `dmesg` and the "
             "job's log.";
    case SIGINT:
    case SIGTERM:
    case SIGHUP:
      return "The program was told to stop, so the capture covers only part of the run.";
    default:
      return "Any ranges and calls that were still open show what the program was doing.";
  }
}

}  // namespace

void abnormal_ending(const Report& report, std::vector<Finding>& findings) {
  Finding finding{"abnormal-ending", hind::Note::ERROR};
  for (const Origin& origin : report.analysis.origins) {
    if (!origin.ended_abnormally()) continue;
    const hind::Ending& ending = origin.facts.ending();
    finding.evidence.push_back(report.analysis.where(origin) + ending_text(ending));
    if (!finding.title.empty()) continue;
    finding.title = (ending.has_signal() ? "The program was " : "The program ") + ending_text(ending);
    finding.advice = advice_on_ending(ending);
  }
  if (finding.evidence.empty()) return;
  if (report.analysis.runs.size() == 1 && report.analysis.runs.front().size() == 1) {
    const Origin& origin = report.analysis.origins[report.analysis.runs.front().front()];
    const hind::Run& run = origin.facts.run();
    finding.evidence.clear();
    if (run.has_start_ns() && run.has_end_ns()) {
      finding.evidence.push_back("It had been recorded for " +
                                 duration_text(Interval{run.start_ns(), run.end_ns()}.length()) + ".");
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
    const int signal = origin.facts.ending().signal();
    const bool gave_up = origin.ended_abnormally() && signal != SIGKILL && signal != SIGTERM &&
                         signal != SIGINT && signal != SIGHUP;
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
