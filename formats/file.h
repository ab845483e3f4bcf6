#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace hindsight {

// An open file that closes itself. Failures throw an Error that names it.
class File {
 public:
  // Takes over `descriptor`. `name` is what messages call the file.
  File(int descriptor, std::string name);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  static File open_for_reading(const std::string& path) { return open_for_reading(path, path); }
  static File open_for_reading(const std::string& path, const std::string& name);

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }
  uint64_t size() const;

  // These give fewer bytes than asked for only at the end of the file. Threads may share a file.
  size_t read_at(uint64_t offset, std::span<char> into) const;
  std::string read_at(uint64_t offset, size_t bytes) const;

  void write(std::string_view bytes);

 private:
  int descriptor_;
  std::string name_;
};

// The text for the current errno.
std::string system_error_text();

}  // namespace hindsight
