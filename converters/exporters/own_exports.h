#pragma once

// What tells the exports that Hindsight does not read back from files that it imports or does not know.

#include <cstdint>
#include <string>
#include <string_view>

namespace hindsight {

// "HIND", as SQLite's application_id.
inline constexpr int32_t kDatabaseMark = 0x48494E44;

// Given a file's first bytes, decompressed: which export it is and what to do instead. Empty for other files.
std::string own_export_text(std::string_view head);

}  // namespace hindsight
