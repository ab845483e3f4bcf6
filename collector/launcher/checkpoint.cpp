#include "collector/launcher/checkpoint.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <tuple>
#include "collector/boot_id.h"
#include "collector/launcher/spool_reader.h"
#include "formats/hash.h"

namespace hindsight::launcher {
namespace {

constexpr std::array kNames{"checkpoint-0", "checkpoint-1"};
constexpr off_t kReservedBytes = 32 << 10;

struct Header {
  uint64_t segment_key = 0;
  uint64_t boot_and_version = 0;
  uint64_t bytes = 0;
  uint64_t checksum = 0;
};

File open_slot(const std::string& path) {
  File file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), path);
  posix_fallocate(file.descriptor(), 0, kReservedBytes);
  return file;
}

}  // namespace

Checkpoints::Checkpoints(const std::filesystem::path& folder)
    : files_{open_slot(folder / kNames[0]), open_slot(folder / kNames[1])},
      boot_and_version_(hash_bytes(std::string(boot_id().data()) + HINDSIGHT_VERSION) ^ spool::kMagic) {}

bool Checkpoints::exist_in(const std::filesystem::path& folder) {
  return access((folder / kNames[0]).c_str(), F_OK) == 0;
}

void Checkpoints::store(uint64_t segment_key, const SavedState& state) {
  Header header{segment_key, boot_and_version_, state.bytes().size(), hash_bytes(state.bytes())};
  const std::array parts{iovec{&header, sizeof header},
                         iovec{const_cast<char*>(state.bytes().data()), state.bytes().size()}};
  std::ignore = pwritev(files_[next_].descriptor(), parts.data(), parts.size(), 0);
  next_ = 1 - next_;
}

std::optional<SavedState> Checkpoints::load(uint64_t segment_key) {
  for (size_t slot = 0; slot < files_.size(); ++slot) {
    const File& file = files_[slot];
    const auto header = read_as<Header>(file.read_at(0, sizeof(Header)));
    if (header.segment_key != segment_key || header.boot_and_version != boot_and_version_) continue;
    std::string bytes = file.read_at(sizeof header, std::min(header.bytes, file.size()));
    if (hash_bytes(bytes) != header.checksum) continue;
    next_ = 1 - slot;
    return SavedState(std::move(bytes));
  }
  return std::nullopt;
}

}  // namespace hindsight::launcher
