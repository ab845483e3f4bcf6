#include "collector/inject/spool_writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>

#include "collector/clock.h"
#include "formats/job.h"

namespace hindsight::inject {
namespace {

constexpr int64_t kLongestWaitNs = 1'000'000'000;
constexpr size_t kMostOrphanedFiles = 32;
constexpr useconds_t kRetryMicroseconds = 200;

spool::Identity own_identity() {
  const auto place = job_place(std::getenv);
  spool::Identity identity{spool::kMagic, now_ns(CLOCK_MONOTONIC), getpid(), getppid(),
                           place ? place->rank : -1};
  std::strncpy(identity.name.data(), program_invocation_short_name, identity.name.size() - 1);
  return identity;
}

std::string spool_folder() {
  const char* folder = std::getenv(spool::kDirectoryVariable);
  return folder == nullptr ? "" : folder;
}

bool launcher_is_gone(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return errno == ENOENT;
  const bool unlocked = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
  close(descriptor);
  return unlocked;
}

// With no launcher to remove spools, a program that keeps starting workers would fill the disk.
bool has_too_many_orphans(const std::string& folder) {
  DIR* listing = launcher_is_gone(folder) ? opendir(folder.c_str()) : nullptr;
  if (listing == nullptr) return false;
  size_t files = 0;
  while (files < kMostOrphanedFiles && readdir(listing) != nullptr) ++files;
  closedir(listing);
  return files == kMostOrphanedFiles;
}

void report_failure(const std::string& stem, int error) {
  // No directory means that the recording is over.
  if (error == ENOENT) return;
  std::string path = stem + std::to_string(error) + "-XXXXXX" + spool::kFailedSuffix;
  const int descriptor = mkostemps(path.data(), sizeof(spool::kFailedSuffix) - 1, O_CLOEXEC);
  if (descriptor >= 0) {
    close(descriptor);
  } else {
    std::fprintf(stderr, "hindsight: process %d is not recorded: it cannot make its spool: %s.\n", getpid(),
                 std::strerror(error));
  }
}

}  // namespace

void* reserve_and_map(int descriptor, size_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  // Going past the limit would kill the program with SIGXFSZ.
  int error = limit.rlim_cur < bytes ? EFBIG : EINTR;
  while (error == EINTR) error = posix_fallocate(descriptor, 0, bytes);
  errno = error;
  if (error != 0 || flock(descriptor, LOCK_EX | LOCK_NB) != 0) return nullptr;
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  return address == MAP_FAILED ? nullptr : address;
}

spool::Layout* create_spool(const char* suffix) {
  const std::string folder = spool_folder();
  if (folder.empty()) return nullptr;
  if (has_too_many_orphans(folder)) {
    const std::string marker = folder + "/0-" + std::to_string(EOWNERDEAD) + "-late" + spool::kFailedSuffix;
    const int descriptor = open(marker.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0) close(descriptor);
    return nullptr;
  }
  const std::string stem = folder + "/" + std::to_string(getpid()) + "-";
  std::string path = stem + std::to_string(now_ns(CLOCK_MONOTONIC)) + "-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  auto* layout = static_cast<spool::Layout*>(
      descriptor < 0 ? nullptr : reserve_and_map(descriptor, sizeof(spool::Layout)));
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (layout == nullptr) {
    if (descriptor >= 0) unlink(path.c_str());
    report_failure(stem, error);
    return nullptr;
  }
  layout->identity = own_identity();
  if (std::rename(path.c_str(), (path + suffix).c_str()) != 0) layout->abandoned = 1;
  return layout;
}

SpoolWriter::SpoolWriter(spool::Layout& layout) : layout_(layout), folder_(spool_folder()) {}

// The lowest free chunk is the likeliest to be in the cache and to need no page fault.
std::optional<size_t> SpoolWriter::take_free_chunk() {
  for (size_t word = 0; word < layout_.taken.size(); ++word) {
    uint64_t bits = layout_.taken[word];
    while (~bits != 0) {
      const int bit = std::countr_one(bits);
      if (!layout_.taken[word].compare_exchange_weak(bits, bits | uint64_t{1} << bit)) continue;
      const size_t chunk = word * spool::kChunksPerWord + bit;
      layout_.states[chunk].sequence = ++layout_.last_sequence;
      return chunk;
    }
  }
  return std::nullopt;
}

std::optional<size_t> SpoolWriter::take_chunk() {
  if (layout_.abandoned != 0) return std::nullopt;
  std::optional<size_t> chunk = take_free_chunk();
  if (!chunk && !starved_) {
    const int saved_errno = errno;
    const int64_t deadline = now_ns(CLOCK_MONOTONIC) + kLongestWaitNs;
    while (!chunk && layout_.abandoned == 0 && now_ns(CLOCK_MONOTONIC) < deadline &&
           !launcher_is_gone(folder_)) {
      usleep(kRetryMicroseconds);
      chunk = take_free_chunk();
    }
    errno = saved_errno;
  }
  starved_.store(!chunk, std::memory_order_relaxed);
  return chunk;
}

void SpoolWriter::count_dropped(spool::Loss loss, uint64_t number) {
  const int64_t now = now_ns(CLOCK_REALTIME);
  int64_t none = 0;
  layout_.first_drop_ns.compare_exchange_strong(none, now);
  layout_.last_drop_ns = now;
  count(loss, number);
}

std::optional<spool::StoredName> SpoolWriter::store_name(std::string_view name, size_t spare) {
  const size_t offset = name_bytes_;
  if (offset + name.size() + spare > spool::kNameBytes) return std::nullopt;
  name_bytes_ += name.size();
  name.copy(layout_.names.data() + offset, name.size());
  return spool::StoredName{static_cast<uint32_t>(offset), static_cast<uint32_t>(name.size())};
}

}  // namespace hindsight::inject
