#pragma once

// The names that a program registers with NVTX. They are never freed and need no lock, so their
// handles stay valid in exit handlers and forked children.

#include <cstdint>
#include <string>
#include <string_view>

namespace hindsight::inject {

// What the handle of a domain or a registered string points to.
struct NvtxName {
  uint64_t key;
  std::string text;
  uint32_t id;  // From 1 within its kind. The default domain is 0.
  const NvtxName* next;
};

// The same text always gives the same handle.
const NvtxName* domain_named(std::string_view text);
const NvtxName* register_string(std::string_view text);

void name_category(uint32_t domain, uint32_t category, std::string_view text);

// Empty if the category has no name.
std::string_view category_name(uint32_t domain, uint32_t category);

// As UTF-8, whatever the program's locale.
std::string narrow(const wchar_t* text);

}  // namespace hindsight::inject
