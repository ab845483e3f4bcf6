#pragma once

#include <filesystem>
#include <string>

#include "formats/file.h"

namespace hindsight {

// A new private file that is removed again unless it is given a final name.
class TemporaryFile {
 public:
  // `name` is what messages call it.
  TemporaryFile(const std::filesystem::path& folder, const std::string& name);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  File& file() { return file_; }
  const std::string& path() const { return path_; }

  // Renames it, with the permissions of an ordinary new file.
  void keep_as(const std::string& path);

  // Removes every temporary file. Safe in a signal handler.
  static void remove_all();

 private:
  std::string path_;
  File file_;
};

}  // namespace hindsight
