#include "converters/redaction/roles.h"

#include <re2/re2.h>

#include "formats/naming_variables.h"
#include "formats/state.h"

namespace hindsight::redaction {
namespace {

// A field that a newer release wrote could hold anything.
template <class Message>
Message& known_part_of(Message& message) {
  message.mutable_unknown_fields()->clear();
  return message;
}

Role role_of_setting(std::string_view key) {
  static const RE2 kVersion(R"(version|firmware|bios|^(library|package|python)\.|^kernel$)", RE2::Latin1);
  if (key.starts_with("env.") && is_naming_variable(key.substr(4))) {
    if (key.ends_with("HOSTNAME")) return Role::host;
    return key.ends_with("USER") || key.ends_with("LOGNAME") ? Role::user : Role::job;
  }
  if (key.starts_with("label.")) {
    const Role role = role_of_attribute(key.substr(key.rfind('.') + 1));
    return sort_of(role) ? role : Role::name;
  }
  return RE2::PartialMatch(lowered(key), kVersion) ? Role::version : role_of_attribute(key);
}

}  // namespace

Role role_of_event(size_t kind, std::string_view name) {
  constexpr std::array kNamed{hind::KERNEL,   hind::GRAPH,       hind::RANGE,     hind::SPAN, hind::MARK,
                              hind::OPERATOR, hind::PYTHON_CALL, hind::GPU_RANGE, hind::OTHER};
  if (kind == hind::LOG) return Role::log_line;
  if (kind == state::kKind && name.starts_with(state::kPrefix)) return Role::version;
  return std::ranges::count(kNamed, kind) > 0 ? Role::name : Role::version;
}

Role role_of_attribute(std::string_view key) {
  static const WordSet kPaths("file path filename system_root");
  static const WordSet kHosts("host hostname host_name");
  static const WordSet kUsers("user username user_name owner author");
  static const WordSet kJobs("job job_name job-name jobname pod pod_name pod-name namespace partition");
  static const WordSet kNames("kernel domain category function name module");
  const std::string lower = lowered(key);
  if (kPaths.has(lower)) return Role::path;
  if (kHosts.has(lower)) return Role::host;
  if (kUsers.has(lower)) return Role::user;
  if (kJobs.has(lower)) return Role::job;
  const bool is_trail = lower.ends_with("stack") || lower.ends_with("hierarchy");
  return is_trail || kNames.has(lower) ? Role::name : Role::text;
}

void for_each_text(hind::Facts& facts, const std::function<void(Role, std::string&)>& visit) {
#define HINDSIGHT_VISIT(message, field, role) \
  if ((message).has_##field()) visit(role, *(message).mutable_##field())

  known_part_of(facts);
  if (facts.has_ending()) known_part_of(*facts.mutable_ending());
  for (hind::ClockSample& sample : *facts.mutable_clock_sample()) known_part_of(sample);
  if (facts.has_run()) {
    hind::Run& run = known_part_of(*facts.mutable_run());
    HINDSIGHT_VISIT(run, id, Role::text);
    HINDSIGHT_VISIT(run, host, Role::host);
    HINDSIGHT_VISIT(run, user, Role::user);
    HINDSIGHT_VISIT(run, directory, Role::path);
    HINDSIGHT_VISIT(run, recorder, Role::version);
    for (std::string& argument : *run.mutable_command()) visit(Role::argument, argument);
  }
  for (hind::Setting& setting : *facts.mutable_environment()) {
    HINDSIGHT_VISIT(known_part_of(setting), value, role_of_setting(setting.key()));
    HINDSIGHT_VISIT(setting, key, Role::version);
  }
  for (hind::Device& device : *facts.mutable_device()) {
    HINDSIGHT_VISIT(known_part_of(device), name, Role::text);
    HINDSIGHT_VISIT(device, uuid, Role::text);
    HINDSIGHT_VISIT(device, mig_uuid, Role::text);
    HINDSIGHT_VISIT(device, pci_bus, Role::text);
  }
  for (hind::Process& process : *facts.mutable_process()) {
    HINDSIGHT_VISIT(known_part_of(process), name, Role::name);
    if (process.has_ending()) known_part_of(*process.mutable_ending());
  }
  for (hind::Thread& thread : *facts.mutable_thread())
    HINDSIGHT_VISIT(known_part_of(thread), name, Role::name);
  for (hind::Gap& gap : *facts.mutable_gap()) HINDSIGHT_VISIT(known_part_of(gap), text, Role::text);
  for (hind::Note& note : *facts.mutable_note()) {
    HINDSIGHT_VISIT(known_part_of(note), id, Role::version);
    HINDSIGHT_VISIT(note, text, Role::text);
    HINDSIGHT_VISIT(note, advice, Role::text);
  }

#undef HINDSIGHT_VISIT
}

}  // namespace hindsight::redaction
