#include "converters/temporary_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "formats/error.h"

namespace hindsight {
namespace {

// A fixed array, because a signal handler walks it.
std::array<std::atomic<const char*>, 128> live_paths;

void replace_live_path(const char* from, const char* to) {
  for (auto& slot : live_paths) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace

TemporaryFile::TemporaryFile(const std::filesystem::path& folder, const std::string& name)
    : path_(folder / ".hindsight-XXXXXX"), file_(mkostemp(path_.data(), O_CLOEXEC), name) {
  if (file_.descriptor() < 0) {
    throw Error(name, "cannot create a file in " + folder.string() + ": " + system_error_text() +
                          ". Check that the folder exists and is writable.");
  }
  replace_live_path(nullptr, path_.c_str());
}

TemporaryFile::~TemporaryFile() {
  if (!path_.empty()) unlink(path_.c_str());
  replace_live_path(path_.c_str(), nullptr);
}

void TemporaryFile::keep_as(const std::string& path) {
  const mode_t mask = umask(0);
  umask(mask);
  // Memory sticks often have no permissions to set, so that failure is ignored.
  fchmod(file_.descriptor(), 0666 & ~mask);
  if (std::rename(path_.c_str(), path.c_str()) != 0) {
    throw Error(path, "cannot be written: " + system_error_text() + ". Choose another name.");
  }
  path_.clear();
}

void TemporaryFile::remove_all() {
  for (const auto& slot : live_paths) {
    if (const char* path = slot.load()) unlink(path);
  }
}

}  // namespace hindsight
