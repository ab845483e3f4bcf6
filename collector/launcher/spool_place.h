#pragma once

#include <filesystem>
#include <optional>

#include "formats/file.h"

namespace hindsight::launcher {

// The folder in which a recording's spool folder is made: the first of TMPDIR, /var/tmp, /tmp and the
// capture's own folder that is a local disk with room. Memory and network file systems are a last resort.
// Throws Error if none is writable.
std::filesystem::path choose_spool_parent(const std::filesystem::path& capture_folder);

// A folder for one recording's spools, which only its owner can enter. The lock on it tells the program's
// processes, and `recover`, that a launcher is alive.
class SpoolPlace {
 public:
  static SpoolPlace create_in(const std::filesystem::path& parent);

  // Nothing unless `folder` is a spool folder that this user may take over.
  static std::optional<SpoolPlace> reopen(const std::filesystem::path& folder);

  std::filesystem::path path() const { return folder_.name(); }
  void remove() const;

 private:
  explicit SpoolPlace(const std::string& folder);

  File folder_;
};

// False if another process holds the lock. Where there are no locks, as on some cluster file systems, true.
bool try_lock(const File& file);

}  // namespace hindsight::launcher
