#include "collector/launcher/spool_place.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include "collector/launcher/checkpoint.h"
#include "collector/launcher/linux_host.h"
#include "collector/spool/layout.h"
#include "formats/error.h"
#include "formats/process_environment.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;

constexpr char kPrefix[] = "hindsight-";
constexpr char kAdvice[] = "Give --spool a writable folder on a local disk.";

// Higher is better, and 0 is unusable. Room is for a program and its two relays.
int fitness(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error) || access(folder.c_str(), W_OK | X_OK) != 0) return 0;
  const bool has_room = fs::space(folder, error).available >= 3 * sizeof(spool::Layout);
  // NCCL fails when /dev/shm is full.
  if (fs::canonical(folder, error).string().starts_with("/dev/shm")) return 1;
  return 2 + (has_room ? 2 : 0) + (is_local_disk(folder) ? 1 : 0);
}

}  // namespace

fs::path choose_spool_parent(const fs::path& capture_folder) {
  const std::array<fs::path, 4> candidates{environment_value("TMPDIR"), "/var/tmp", "/tmp", capture_folder};
  const fs::path& best = *std::ranges::max_element(candidates, {}, fitness);
  if (fitness(best) == 0) throw Error(std::string("no folder for the spool is writable. ") + kAdvice);
  return best;
}

SpoolPlace::SpoolPlace(const std::string& folder) : folder_(File::open_for_reading(folder)) {}

SpoolPlace SpoolPlace::create_in(const fs::path& parent) {
  std::string path = fs::absolute(parent) / (kPrefix + std::string("XXXXXX"));
  if (mkdtemp(path.data()) == nullptr)
    throw Error(parent, "cannot hold the spool: " + system_error_text() + ". " + kAdvice);
  SpoolPlace place(path);
  // A process that looks whether the launcher lives holds the lock for an instant.
  flock(place.folder_.descriptor(), LOCK_EX);
  return place;
}

std::optional<SpoolPlace> SpoolPlace::reopen(const fs::path& folder) {
  // The path comes from a file and the folder will be removed, so it must be beyond doubt one of ours.
  struct stat status {};
  if (!folder.filename().string().starts_with(kPrefix) || lstat(folder.c_str(), &status) != 0 ||
      !S_ISDIR(status.st_mode)) {
    return std::nullopt;
  }
  if (status.st_uid != geteuid()) throw Error(folder, "is another user's spool. Run `recover` as that user.");
  if (!Checkpoints::exist_in(folder)) return std::nullopt;
  SpoolPlace place(folder);
  if (!try_lock(place.folder_))
    throw Error(folder, "is the spool of a recording that is still running. Wait for it to end, or stop it.");
  return place;
}

void SpoolPlace::remove() const {
  std::error_code ignored;
  fs::remove_all(path(), ignored);
}

bool try_lock(const File& file) {
  // A killed process lets go of its locks a moment after the signal.
  constexpr int kAttempts = 30;
  constexpr useconds_t kPauseMicroseconds = 10'000;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    usleep(kPauseMicroseconds);
  }
  return false;
}

}  // namespace hindsight::launcher
