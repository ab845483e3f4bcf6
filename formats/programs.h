#pragma once

// Finds other programs, and spells their arguments for exec.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hindsight {

// A program that Hindsight runs of its own accord, from PATH or else from `more_folders`. Only folders that
// are named in full count, since a relative one could be that of the inputs.
std::optional<std::filesystem::path> find_helper(const std::string& name,
                                                 const std::vector<std::string>& more_folders = {});

// A program that the user named, as the shell finds it. A file that can be run is preferred to one that
// cannot.
std::optional<std::filesystem::path> find_command(const std::string& name);

// Ends in a null pointer. The texts must outlive it.
std::vector<char*> exec_list(std::vector<std::string>& texts);

}  // namespace hindsight
