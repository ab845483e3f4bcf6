#include "analyzer/logs/log_rule.h"

#include <algorithm>
#include <stdexcept>

namespace hindsight::logs {

std::span<const LogRule> log_rules() {
  static const std::vector<LogRule> kRules = [] {
    std::vector<LogRule> rules;
    for (const auto table : {fault_rules, machine_rules, tool_rules, nccl_rules, cuda_rules, last_word_rules})
      std::ranges::move(table(), std::back_inserter(rules));
    return rules;
  }();
  return kRules;
}

const LogRule& log_rule(std::string_view id) {
  const auto rule = std::ranges::find(log_rules(), id, &LogRule::id);
  if (rule == log_rules().end()) throw std::logic_error("there is no log rule " + std::string(id));
  return *rule;
}

bool lists(std::string_view ids, std::string_view id) {
  for (size_t at = 0; (at = ids.find(id, at)) != std::string_view::npos; at += id.size()) {
    const size_t end = at + id.size();
    if ((at == 0 || ids[at - 1] == ' ') && (end == ids.size() || ids[end] == ' ')) return true;
  }
  return false;
}

}  // namespace hindsight::logs
