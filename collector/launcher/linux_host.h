#pragma once

// What the launcher asks of Linux beyond POSIX. Each answer has a harmless form for when it is unknown.

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

namespace hindsight::launcher {

// False for memory, such as tmpfs, and for network and cluster file systems.
bool is_local_disk(const std::filesystem::path& folder);

// With a `tid` of kMissing, whether the process exists.
bool thread_exists(int64_t pid, int64_t tid);

// How many processes the out-of-memory killer has ended.
struct OutOfMemoryKills {
  std::optional<int64_t> in_own_group;
  std::optional<int64_t> on_machine;
};
OutOfMemoryKills out_of_memory_kills();

// Orphaned descendants become this process's children.
void adopt_orphans();
std::set<pid_t> child_processes();

void set_process_name(const char* name);
void forbid_core_dump();

}  // namespace hindsight::launcher
