#include "converters/input_file.h"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "converters/exporters/own_exports.h"
#include "converters/importers/logs/importer.h"
#include "formats/facts.h"
#include "formats/hind/marker.h"
#include "formats/hind/reader.h"

namespace hindsight {
namespace {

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
  auto copy = copy_to_temporary_file(file.name(), [&](std::span<char> into) { return stream->read(into); });
  if (stream->problem() == ByteStream::Problem::damaged) {
    throw Error(file.name(), "its compression is damaged. Copy the file again.");
  }
  return copy;
}

constexpr Importer kCaptureWithLogs{"Hindsight capture", nullptr, nullptr};

// Keeps the file open for as long as its importer reads it.
class FileSource final : public Source {
 public:
  FileSource(File file, const std::string& path, const Importer& importer, const Needs& needs)
      : file_(std::move(file)) {
    if (!importer.streams && compression_of(file_) != Compression::none) copy_ = decompressed_copy(file_);
    const File& content = copy_ ? copy_->file() : file_;
    // A capture's own compression multiplies with that around it, so its limits go by the size as stored.
    if (&importer == &kCaptureWithLogs) {
      source_ = logs::open_capture_and_attachments(content, file_.size(), needs);
    } else if (&importer == &capture::kImporter && copy_) {
      source_ = read_capture(content, needs, std::make_shared<ExpansionBudget>(file_.name(), file_.size()));
    } else {
      source_ = importer.open(content, copy_ ? copy_->path() : path, needs);
    }
  }

  std::optional<Task> next() override { return source_->next(); }
  double progress() const override { return source_->progress(); }

 private:
  File file_;
  std::unique_ptr<TemporaryFile> copy_;
  std::unique_ptr<Source> source_;
};

class LostRecording final : public Source {
 public:
  explicit LostRecording(const std::string& path)
      : cause_(!std::filesystem::exists(path)    ? "The file is a link to nothing."
               : std::filesystem::is_empty(path) ? "The file is empty."
                                                 : "The file is named like the recordings beside it, but "
                                                   "cannot be read as one. Move it away if it is none.") {}

  std::optional<Task> next() override {
    if (std::exchange(given_, true)) return std::nullopt;
    return Task{0, [cause = cause_](Batch& batch) { add_gap(batch.facts, hind::Gap::CUT_SHORT, cause); }};
  }
  double progress() const override { return 1; }

 private:
  const char* cause_;
  bool given_ = false;
};

constexpr Importer kLostRecording{"unreadable", nullptr, nullptr};
constexpr Importer kLog{"Log", nullptr, logs::open, true};
constexpr Importer kArchive{"Archive", nullptr, logs::open, true};

}  // namespace

InputFile InputFile::lost_recording(std::string name) {
  InputFile file;
  file.name_ = std::move(name);
  file.importer_ = &kLostRecording;
  return file;
}

InputFile::InputFile(std::string name, Logs logs) : name_(std::move(name)) {
  const File file = File::open_for_reading(name_);
  struct stat status {};
  fstat(file.descriptor(), &status);
  if (S_ISFIFO(status.st_mode)) pipe_copy_ = copy_of_pipe(file);
  recognise(pipe_copy_ ? pipe_copy_->file() : file, logs);
  if (importer_ == &capture::kImporter && (logs == Logs::read || logs == Logs::if_alone))
    importer_ = &kCaptureWithLogs;
}

bool InputFile::is_plain_log() const { return importer_ == &kLog; }
bool InputFile::holds_logs() const { return is_plain_log() || importer_ == &kArchive; }

void InputFile::recognise(const File& file, Logs logs) {
  size_ = file.size();
  if (size_ == 0)
    throw ForeignFile(name_, "the file is empty. Check that it was written and copied completely.");
  compression_ = compression_of(file);

  const std::unique_ptr<ByteStream> stream = ByteStream::open(file);
  std::string head(kHeadBytes, '\0');
  head.resize(stream->read(head));
  if (const std::string text = own_export_text(head); !text.empty()) throw ForeignFile(name_, text);
  const auto found = std::ranges::find_if(kImporters, [&](const Importer* it) {
    return it->recognise(head) && (it->confirm == nullptr || it->confirm(file));
  });
  if (found != kImporters.end()) {
    importer_ = *found;
  } else if (logs != Logs::refuse && logs::is_archive(head)) {
    importer_ = &kArchive;
  } else if (is_capture_with_damaged_start(file)) {
    importer_ = &capture::kImporter;
    compression_ = Compression::none;
  } else if (logs != Logs::refuse && logs::is_log(head, name_)) {
    importer_ = &kLog;
  } else if (stream->problem() != ByteStream::Problem::none) {
    throw Error(name_,
                "its compression is damaged or cut short before any usable data. Copy the file again.");
  } else {
    std::vector<std::string_view> known;
    known.reserve(kImporters.size());
    for (const Importer* importer : kImporters) known.push_back(importer->description);
    if (logs != Logs::refuse) known.emplace_back("text log, tar or zip archive");
    const bool for_others = logs == Logs::refuse && (logs::is_archive(head) || logs::is_log(head, name_));
    throw ForeignFile(name_, fmt::format("not a format that {} reads. Give it one of these: {}.{}",
                                         for_others ? "this command" : "Hindsight", fmt::join(known, ", "),
                                         for_others ? " For logs, use `report` or `logs`." : ""));
  }
}

std::string InputFile::description() const {
  std::string text(importer_->description);
  if (compression_ != Compression::none) text += compression_ == Compression::gzip ? ", gzip" : ", zstd";
  return text;
}

hind::Fingerprint InputFile::fingerprint() const {
  if (is(kLostRecording)) return {};
  constexpr size_t kBlockBytes = size_t{1} << 20;
  const File file = File::open_for_reading(path(), name_);
  std::vector<uint64_t> hashes((size_ + kBlockBytes - 1) / kBlockBytes);
  tbb::parallel_for(size_t{0}, hashes.size(), [&](size_t block) {
    thread_local std::string buffer(kBlockBytes, '\0');
    hashes[block] = hash_bytes({buffer.data(), file.read_at(block * kBlockBytes, buffer)});
  });
  hind::Fingerprint fingerprint;
  fingerprint.set_bytes(size_);
  fingerprint.set_checksum(
      hash_bytes({reinterpret_cast<const char*>(hashes.data()), hashes.size() * sizeof(uint64_t)}));
  return fingerprint;
}

std::vector<hind::Fingerprint> InputFile::made_from() const {
  const std::optional<PlacedMarker> opening = read_marker(File::open_for_reading(path(), name_), 0);
  if (!opening) return {};
  return {opening->marker.made_from().begin(), opening->marker.made_from().end()};
}

std::unique_ptr<Source> InputFile::open(const Needs& needs) const {
  if (is(kLostRecording)) return std::make_unique<LostRecording>(name_);
  return std::make_unique<FileSource>(File::open_for_reading(path(), name_), path(), *importer_, needs);
}

}  // namespace hindsight
