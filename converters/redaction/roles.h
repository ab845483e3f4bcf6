#pragma once

// Every place in a capture that holds text, and what the text there is. The survey and the redaction both
// walk these, so neither can miss a place that the other knows.

#include <functional>
#include <map>
#include <optional>

#include "converters/redaction/identifier.h"
#include "formats/batch.h"

namespace hindsight::redaction {

enum class Role {
  text,
  version,  // Or a key. Never an address, nor a name that the program gave.
  host,
  user,
  job,
  path,
  argument,  // Of a command line.
  name,      // Given by the program: a kernel's, a range's, a thread's.
  log_line,
};

inline constexpr size_t kRoleCount = static_cast<size_t>(Role::log_line) + 1;

Role role_of_event(size_t kind, std::string_view name);
Role role_of_attribute(std::string_view key);

// The same for a batch's keys, each worked out once.
class AttributeRoles {
 public:
  explicit AttributeRoles(const TextPool& text) : text_(text) {}

  Role operator[](Id key) {
    const auto known = roles_.find(key);
    return known != roles_.end() ? known->second : roles_[key] = role_of_attribute(text_[key]);
  }

 private:
  const TextPool& text_;
  std::map<Id, Role> roles_;
};

// Whatever has several lines may hold what a log does, and a version has no spaces.
inline Role role_of_lines(Role role, std::string_view text) {
  if (text.find('\n') != std::string_view::npos) return Role::log_line;
  return role == Role::version && text.find(' ') != std::string_view::npos ? Role::text : role;
}

// For a role whose whole text is one identifier.
inline std::optional<Sort> sort_of(Role role) {
  if (role == Role::host) return Sort::host;
  if (role == Role::user) return Sort::user;
  return role == Role::job ? std::optional(Sort::job) : std::nullopt;
}

inline bool applies(Sort sort, Role role, bool names_too) {
  if (role == Role::version && (sort == Sort::ip || sort == Sort::name)) return false;
  return names_too || sort != Sort::name;
}

// Steps and communication are recognised by these, which tell nothing of the program.
inline bool is_public_name(std::string_view name) {
  return name == "ProfilerStep" || name.starts_with("ncclKernel") || name.starts_with("ncclDevKernel") ||
         name.starts_with("nccl:");
}

// Attachments are left to the caller, since their pieces must be joined first.
void for_each_text(hind::Facts& facts, const std::function<void(Role, std::string&)>& visit);

}  // namespace hindsight::redaction
