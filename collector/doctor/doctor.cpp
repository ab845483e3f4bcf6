#include "collector/doctor/doctor.h"

#include <algorithm>

#include "collector/counted.h"
#include "collector/doctor/sections.h"
#include "collector/launcher/injected_library.h"
#include "collector/messages.h"
#include "formats/facts.h"

namespace hindsight::doctor {

int Diagnosis::count(Status status) const {
  int total = 0;
  for (const Section& section : sections) total += std::ranges::count(section.checks, status, &Check::status);
  return total;
}

bool Diagnosis::can_record_nvtx() const {
  return std::ranges::none_of(sections, [](const Section& section) {
    return std::ranges::any_of(
        section.checks, [](const Check& it) { return it.needed_for_nvtx && it.status == Status::kFailed; });
  });
}

std::string Diagnosis::verdict() const {
  if (!can_record_nvtx()) return "Neither GPU activity nor NVTX annotations can be recorded.";
  if (!can_record_gpu()) return "GPU activity cannot be recorded here, but NVTX annotations still can.";
  const int warnings = count(Status::kWarning);
  const int unknown = count(Status::kUnchecked);
  return "This machine can record GPU activity" +
         (warnings > 0 ? ", with " + collector::counted(warnings, "warning") : "") + "." +
         (unknown > 0 ? " " + collector::counted(unknown, "check") + " could not be made." : "");
}

Diagnosis examine(const Options& options) {
  const Trials trials = run_trials(launcher::injected_library(), options.command, options.limit);
  Diagnosis diagnosis{
      {check_driver(trials), check_tracing(trials, options.command), check_host(trials, options)}};
  if (!options.command.empty()) diagnosis.sections.push_back(check_program(options.command[0]));
  return diagnosis;
}

bool warn_if_unrecordable(const std::string& program, hind::Facts& facts) {
  const Section section = check_program(program);
  // A script's interpreter that cannot be recorded is seldom what the user is after.
  const auto problem = std::ranges::find_if(section.checks, [](const Check& it) {
    return it.status == Status::kFailed || (it.status == Status::kWarning && it.id == "privileges");
  });
  if (problem == section.checks.end()) return true;
  // A command that cannot be run gets its message when that is tried.
  if (problem->id == "program") return false;
  const std::string text =
      program + (problem->status == Status::kFailed ? " cannot be recorded. " : " may go unrecorded. ") +
      problem->seen;
  add_note(facts, hind::Note::WARNING, "not-injectable", text, problem->fix);
  collector::tell(text + " " + problem->fix);
  return true;
}

}  // namespace hindsight::doctor
