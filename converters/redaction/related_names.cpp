#include "converters/redaction/related_names.h"

#include <re2/re2.h>

#include "converters/redaction/scanner.h"

namespace hindsight::redaction {
namespace {

using Names = std::vector<std::pair<Sort, std::string>>;

void add_if_own(Sort sort, std::string_view name, Names& names) {
  if (is_own_name(sort, name)) names.emplace_back(sort, name);
}

// Kubernetes adds a role and a number, or random letters with no vowels.
void add_job_of_pod(Sort sort, std::string_view pod, Names& names) {
  static const RE2 kGenerated(
      R"((.+?)-(?:(?:worker|master|launcher|chief|head)-[\w-]+|[bcdfghj-np-tv-xz24-9]{8,10}-[bcdfghj-np-tv-xz24-9]{5}))",
      RE2::Latin1);
  // A host of this shape need not be a pod.
  static const RE2 kNumbered(R"((.+?)(?:-\d+)*-(?:\d+|[bcdfghj-np-tv-xz24-9]{5}))", RE2::Latin1);
  std::string job;
  const std::string lower = lowered(pod);
  if (RE2::FullMatch(lower, kGenerated, &job) ||
      (sort == Sort::job && RE2::FullMatch(lower, kNumbered, &job)))
    add_if_own(Sort::job, job, names);
}

// "ada.lovelace" is also "Ada Lovelace" and "Lovelace". A short part is too often a word.
void add_person(std::string name, Names& names) {
  constexpr size_t kShortestPart = 5;
  static const WordSet kRoles(
      "support contact hello sales office security service alerts errors reports notifications noreply "
      "no-reply "
      "helpdesk postmaster webmaster devel linux-kernel linux-bugs maintainers developers slurm");
  const auto add = [&](std::string_view part) {
    if (part.size() >= kShortestPart && !kRoles.has(lowered(part))) add_if_own(Sort::user, part, names);
  };
  add(name);
  std::ranges::replace(name, '.', ' ');
  add(name);
  for (size_t begin = 0, end = 0; begin < name.size(); begin = end + 1) {
    end = std::min(name.find(' ', begin), name.size());
    add(std::string_view(name).substr(begin, end - begin));
  }
}

}  // namespace

Names names_within(Sort sort, std::string_view identifier) {
  Names names;
  const size_t dot = identifier.find('.');
  if (sort == Sort::host && dot != std::string_view::npos) {
    if (!is_generic_name(identifier.substr(0, dot))) names.emplace_back(sort, identifier.substr(0, dot));
    if (identifier.find('.', dot + 1) != std::string_view::npos)
      names.emplace_back(sort, identifier.substr(dot + 1));
  }
  if (sort == Sort::host || sort == Sort::job) add_job_of_pod(sort, identifier.substr(0, dot), names);
  if (sort == Sort::user || sort == Sort::email)
    add_person(std::string(identifier.substr(0, identifier.find_first_of("+@"))), names);
  return names;
}

}  // namespace hindsight::redaction
