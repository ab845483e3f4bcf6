#pragma once

#include <memory>
#include <string>

#include "converters/byte_stream.h"
#include "converters/registry.h"
#include "converters/temporary_file.h"
#include "formats/error.h"

namespace hindsight {

// The file is readable, but is empty or nothing that Hindsight knows.
class ForeignFile : public Error {
 public:
  using Error::Error;
};

// What a command does with logs, archives, and the files attached to a bundle.
enum class Logs {
  refuse,    // They are foreign files, and attachments stay as they are.
  read,      // They become log lines and facts.
  if_alone,  // The same, but not from a folder that also holds recordings.
  copy,      // The same as `read`, but attachments stay as they are, so that a copy does not hold them twice.
};

// One input, recognised by its content. It holds no descriptor while it is not being read, so
// there can be thousands.
class InputFile {
 public:
  // Throws ForeignFile, or Error if the file is unreadable.
  explicit InputFile(std::string name, Logs logs = Logs::refuse);

  // An empty or unreadable file that should have been a recording. It reads as a gap.
  static InputFile lost_recording(std::string name);

  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }
  bool is(const Importer& importer) const { return importer_ == &importer; }
  bool is_plain_log() const;
  bool holds_logs() const;  // It is one, or an archive.

  // Such as "PyTorch profiler trace, gzip".
  std::string description() const;

  hind::Fingerprint fingerprint() const;

  // The files that this one was converted from.
  std::vector<hind::Fingerprint> made_from() const;

  std::unique_ptr<Source> open(const Needs& needs) const;

 private:
  InputFile() = default;
  const std::string& path() const { return pipe_copy_ ? pipe_copy_->path() : name_; }
  void recognise(const File& file, Logs logs);

  std::string name_;
  uint64_t size_ = 0;
  Compression compression_ = Compression::none;
  const Importer* importer_ = nullptr;
  std::unique_ptr<TemporaryFile> pipe_copy_;
};

}  // namespace hindsight
