#pragma once

// Reads /proc, /sys, /dev and /etc through one root, which HINDSIGHT_SYSTEM_ROOT can move to a copied
// or simulated tree. What cannot be read is empty.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight::machine {

// Empty for the machine's own files.
std::string system_root();

// These take absolute paths as the machine spells them.
std::filesystem::path system_path(const std::string& path);
bool system_has(const std::string& path);
std::string system_text(const std::string& path);                 // Without surrounding white space.
std::vector<std::string> system_folder(const std::string& path);  // Names, with cpu2 before cpu10.

std::string_view trimmed(std::string_view text);

// The pieces between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string joined(const std::vector<std::string>& pieces, std::string_view separator);

// The value in the first line of the form `key: value` or `key="value"`.
std::string field_in(std::string_view text, std::string_view key);

// The number that the text begins with.
std::optional<int64_t> leading_number(std::string_view text, int base = 10);

// A line of /proc/meminfo, in bytes.
std::optional<int64_t> memory_field(std::string_view meminfo, std::string_view key);

}  // namespace hindsight::machine
