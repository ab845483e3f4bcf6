#include "collector/launcher/linux_host.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>

namespace hindsight::launcher {
namespace {

std::optional<int64_t> kills_in(const std::string& path) {
  std::ifstream file(path);
  std::string key;
  for (int64_t count = 0; file >> key >> count;) {
    if (key == "oom_kill") return count;
  }
  return std::nullopt;
}

// A line of /proc/self/cgroup is ID:CONTROLLERS:PATH, with no controllers in version 2.
std::optional<int64_t> kills_in_own_group() {
  std::ifstream groups("/proc/self/cgroup");
  std::optional<int64_t> kills;
  for (std::string line; !kills && std::getline(groups, line);) {
    const std::string path = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) kills = kills_in("/sys/fs/cgroup" + path + "/memory.events");
    if (line.find(":memory:") != std::string::npos)
      kills = kills_in("/sys/fs/cgroup/memory" + path + "/memory.oom_control");
  }
  return kills;
}

}  // namespace

bool is_local_disk(const std::filesystem::path& folder) {
  // tmpfs, ramfs, NFS, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, FUSE, 9P, AFS, PanFS and Weka.
  constexpr std::array<uint32_t, 14> kOthers{0x01021994, 0x858458f6, 0x6969,     0xff534d42, 0xfe534d42,
                                             0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400, 0x65735546,
                                             0x01021997, 0x5346414f, 0xaad7aaea, 0x18031977};
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kOthers, static_cast<uint32_t>(system.f_type)) == 0;
}

bool thread_exists(int64_t pid, int64_t tid) {
  const bool reached =
      tid < 0 ? kill(static_cast<pid_t>(pid), 0) == 0 : syscall(SYS_tgkill, pid, tid, 0) == 0;
  return reached || errno != ESRCH;
}

OutOfMemoryKills out_of_memory_kills() { return {kills_in_own_group(), kills_in("/proc/vmstat")}; }

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

// In /proc/PID/stat the name, which may hold anything, is followed by ") STATE PARENT".
std::set<pid_t> child_processes() {
  std::set<pid_t> children;
  std::error_code ignored;
  for (const std::filesystem::path& process : std::filesystem::directory_iterator("/proc", ignored)) {
    const pid_t pid = std::atoi(process.filename().c_str());
    std::string line;
    if (pid > 0) std::getline(std::ifstream(process / "stat"), line, '\0');
    const size_t name_end = line.rfind(')');
    if (name_end != std::string::npos && std::atoi(line.c_str() + name_end + 3) == getpid())
      children.insert(pid);
  }
  return children;
}

void set_process_name(const char* name) { prctl(PR_SET_NAME, name); }

void forbid_core_dump() { prctl(PR_SET_DUMPABLE, 0); }

}  // namespace hindsight::launcher
