#pragma once

#include <utility>

#include "converters/redaction/identifier.h"

namespace hindsight::redaction {

// The names that an identifier gives away: a host's domain, the job that a pod is named after, and the person
// in a user name or an e-mail address.
std::vector<std::pair<Sort, std::string>> names_within(Sort sort, std::string_view identifier);

}  // namespace hindsight::redaction
