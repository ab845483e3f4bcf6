#pragma once

// Finds identifiers in one line of text, by their shape or by what stands around them.

#include "converters/redaction/identifier.h"

namespace hindsight::redaction {

// They may overlap, and are in no order. What identifies nobody, such as "root" or 127.0.0.1, is left out.
Spans scan(std::string_view line);

// Whether a host or a user is called what a great many are.
bool is_generic_name(std::string_view name);

// Whether the name of a host, a user or a job identifies it, and is no pseudonym already.
bool is_own_name(Sort sort, std::string_view name);

// Whether a field that holds a host's name is replaced. A common name is too, though it stays in prose.
bool is_host_to_replace(std::string_view name);

// addresses.cpp: IP and MAC addresses, UUIDs and long hexadecimal ids.
void find_addresses(std::string_view line, Spans& spans);

}  // namespace hindsight::redaction
