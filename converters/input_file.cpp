#include "converters/input_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "formats/hind/reader.h"

namespace hindsight {
namespace {

// Captures and databases compress about tenfold; far more than that would only fill the disk.
constexpr uint64_t kLargestExpansion = 1000;

template <class Read>
std::unique_ptr<TemporaryFile> copy_to_temporary_file(const std::string& name, Read read) {
  auto copy = std::make_unique<TemporaryFile>(std::filesystem::temp_directory_path(), name);
  std::string buffer(size_t{1} << 20, '\0');
  while (const size_t got = read(std::span<char>(buffer))) copy->file().write({buffer.data(), got});
  return copy;
}

std::unique_ptr<TemporaryFile> copy_of_pipe(const File& pipe) {
  return copy_to_temporary_file(pipe.name(), [&](std::span<char> into) {
    const ssize_t got = ::read(pipe.descriptor(), into.data(), into.size());
    if (got < 0)
      throw Error(pipe.name(), "cannot be read: " + system_error_text() + ". Save it to a file first.");
    return static_cast<size_t>(got);
  });
}

std::unique_ptr<TemporaryFile> decompressed_copy(const File& file) {
  const std::unique_ptr<ByteStream> stream = ByteStream::open(file);
  uint64_t total = 0;
  auto copy = copy_to_temporary_file(file.name(), [&](std::span<char> into) {
    if (total / kLargestExpansion > file.size()) {
      throw Error(file.name(),
                  "expands more than 1000-fold. If that is expected, decompress it yourself first.");
    }
    const size_t got = stream->read(into);
    total += got;
    return got;
  });
  if (stream->problem() == ByteStream::Problem::damaged) {
    throw Error(file.name(), "its compression is damaged. Copy the file again.");
  }
  return copy;
}

// Keeps the file open for as long as its importer reads it.
class FileSource final : public Source {
 public:
  FileSource(File file, const std::string& path, const Importer& importer, const Needs& needs)
      : file_(std::move(file)) {
    if (!importer.streams && compression_of(file_) != Compression::none) copy_ = decompressed_copy(file_);
    source_ = copy_ ? importer.open(copy_->file(), copy_->path(), needs) : importer.open(file_, path, needs);
  }

  std::optional<Task> next() override { return source_->next(); }
  double progress() const override { return source_->progress(); }

 private:
  File file_;
  std::unique_ptr<TemporaryFile> copy_;
  std::unique_ptr<Source> source_;
};

}  // namespace

InputFile::InputFile(std::string name) : name_(std::move(name)) {
  const File file = File::open_for_reading(name_);
  struct stat status {};
  fstat(file.descriptor(), &status);
  if (S_ISFIFO(status.st_mode)) pipe_copy_ = copy_of_pipe(file);
  recognise(pipe_copy_ ? pipe_copy_->file() : file);
}

void InputFile::recognise(const File& file) {
  size_ = file.size();
  if (size_ == 0)
    throw ForeignFile(name_, "the file is empty. Check that it was written and copied completely.");
  compression_ = compression_of(file);

  const std::unique_ptr<ByteStream> stream = ByteStream::open(file);
  std::string head(kHeadBytes, '\0');
  head.resize(stream->read(head));
  const auto found = std::ranges::find_if(importers(), [&](const Importer& it) {
    return it.recognise(head) && (it.confirm == nullptr || it.confirm(file));
  });
  if (found != importers().end()) {
    importer_ = &*found;
  } else if (is_capture_with_damaged_start(file)) {
    importer_ = &capture_importer();
    compression_ = Compression::none;
  } else if (stream->problem() != ByteStream::Problem::none) {
    throw Error(name_,
                "its compression is damaged or cut short before any usable data. Copy the file again.");
  } else {
    std::vector<std::string_view> known;
    for (const Importer& importer : importers()) known.push_back(importer.description);
    throw ForeignFile(name_, fmt::format("not a format that Hindsight reads. Give it one of these: {}.",
                                         fmt::join(known, ", ")));
  }
}

std::string InputFile::description() const {
  std::string text(importer_->description);
  if (compression_ != Compression::none) text += compression_ == Compression::gzip ? ", gzip" : ", zstd";
  return text;
}

std::unique_ptr<Source> InputFile::open(const Needs& needs) const {
  const std::string& path = pipe_copy_ ? pipe_copy_->path() : name_;
  return std::make_unique<FileSource>(File::open_for_reading(path, name_), path, *importer_, needs);
}

}  // namespace hindsight
