#include "formats/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "formats/error.h"

namespace hindsight {

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::open_for_reading(const std::string& path, const std::string& name) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw Error(name, "cannot be opened: " + system_error_text() + ". Check the path and its permissions.");
  }
  return {descriptor, name};
}

uint64_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0)
    throw Error(name_, "cannot be examined: " + system_error_text() + ".");
  return status.st_size;
}

size_t File::read_at(uint64_t offset, std::span<char> into) const {
  size_t done = 0;
  while (done < into.size()) {
    const ssize_t got =
        pread(descriptor_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got > 0) {
      done += got;
    } else if (errno != EINTR) {
      throw Error(name_,
                  "cannot be read: " + system_error_text() + ". Check the disk, or copy the file again.");
    }
  }
  return done;
}

std::string File::read_at(uint64_t offset, size_t bytes) const {
  std::string text(bytes, '\0');
  text.resize(read_at(offset, text));
  return text;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      throw Error(name_,
                  "cannot be written: " + system_error_text() + ". Free some space or choose another place.");
    }
  }
}

std::string system_error_text() { return std::generic_category().message(errno); }

}  // namespace hindsight
