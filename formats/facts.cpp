#include "formats/facts.h"

#include <map>

#include "formats/privacy.h"

namespace hindsight {
namespace {

template <class Entry>
void update(Entry& earlier, const Entry& later) {
  earlier.MergeFrom(later);
}

void update(hind::Process& earlier, const hind::Process& later) {
  if (later.has_ending()) earlier.clear_ending();
  earlier.MergeFrom(later);
}

template <class Entry, class KeyOf>
void merge_by_key(google::protobuf::RepeatedPtrField<Entry>& list, KeyOf key_of) {
  google::protobuf::RepeatedPtrField<Entry> merged;
  std::map<std::invoke_result_t<KeyOf, const Entry&>, Entry*> by_key;
  for (const Entry& entry : list) {
    Entry*& kept = by_key[key_of(entry)];
    if (kept == nullptr) kept = merged.Add();
    update(*kept, entry);
  }
  list.Swap(&merged);
}

}  // namespace

void add_setting(hind::Facts& facts, std::string_view key, std::string_view value) {
  if (value.empty()) return;
  hind::Setting& setting = *facts.add_environment();
  setting.set_key(std::string(key));
  setting.set_value(std::string(value));
}

void add_variable(hind::Facts& facts, std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || !is_allowed_variable(assignment.substr(0, equals))) return;
  // An empty value is kept: CUDA_VISIBLE_DEVICES= hides every GPU.
  hind::Setting& setting = *facts.add_environment();
  setting.set_key("env." + std::string(assignment.substr(0, equals)));
  setting.set_value(mask_secrets(assignment.substr(equals + 1)));
}

hind::Gap& add_gap(hind::Facts& facts, hind::Gap::Cause cause, const std::string& text,
                   std::optional<int64_t> events) {
  hind::Gap& gap = *facts.add_gap();
  gap.set_cause(cause);
  gap.set_text(text);
  if (events) gap.set_events(*events);
  return gap;
}

void add_note(hind::Facts& facts, hind::Note::Severity severity, std::string_view id, const std::string& text,
              const std::string& advice) {
  hind::Note& note = *facts.add_note();
  note.set_severity(severity);
  note.set_id(std::string(id));
  note.set_text(text);
  if (!advice.empty()) note.set_advice(advice);
}

void concatenate_facts(hind::Facts& earlier, const hind::Facts& later) {
  if (later.run().command_size() > 0 && earlier.has_run()) earlier.mutable_run()->clear_command();
  if (later.has_ending()) earlier.clear_ending();
  earlier.MergeFrom(later);
}

void settle_facts(hind::Facts& facts) {
  merge_by_key(*facts.mutable_environment(), [](const hind::Setting& setting) { return setting.key(); });
  merge_by_key(*facts.mutable_device(),
               [](const hind::Device& device) { return std::pair(device.pid(), device.ordinal()); });
  merge_by_key(*facts.mutable_process(), [](const hind::Process& process) { return process.pid(); });
  merge_by_key(*facts.mutable_thread(),
               [](const hind::Thread& thread) { return std::pair(thread.pid(), thread.tid()); });
  merge_by_key(*facts.mutable_note(),
               [](const hind::Note& note) { return std::pair(note.id(), note.text()); });
}

std::string cuda_version_text(int64_t number) {
  return std::to_string(number / 1000) + "." + std::to_string(number % 1000 / 10);
}

}  // namespace hindsight
