#include "collector/launcher/capture_file.h"

#include <unistd.h>

#include <tuple>
#include "formats/error.h"

namespace hindsight::launcher {

CaptureFile::CaptureFile(File file, std::string spool)
    : file_(std::make_shared<File>(std::move(file))),
      spool_(std::move(spool)),
      last_snapshot_(encode_segment(Batch()).frames) {}

CaptureFile::CaptureFile(File file, const CaptureWriter::Position& position)
    : file_(std::make_shared<File>(std::move(file))),
      writer_(std::in_place, *file_, position),
      touched_(true),
      bytes_(file_->size()) {}

// The file is open for appending, so cutting it is all that it takes to go back.
template <class Write>
void CaptureFile::write_or_take_back(Write write) {
  touched_ = true;
  if (file_->size() > bytes_ && ftruncate(file_->descriptor(), static_cast<off_t>(bytes_)) != 0)
    throw Error(file_->name(), "cannot be replaced: " + system_error_text() + ".");
  try {
    if (!writer_) {
      writer_.emplace(*file_, spool_);
      bytes_ = file_->size();
    }
    write(*writer_);
    bytes_ = file_->size();
  } catch (const Error&) {
    std::ignore = ftruncate(file_->descriptor(), static_cast<off_t>(bytes_));
    throw;
  }
}

void CaptureFile::append(const EncodedSegment& segment, const EncodedSegment& snapshot) {
  write_or_take_back([&](CaptureWriter& writer) {
    if (snapshot.frames != last_snapshot_) writer.write_snapshot(snapshot);
    writer.write(segment);
    last_snapshot_ = snapshot.frames;
  });
}

void CaptureFile::close() {
  write_or_take_back([](CaptureWriter& writer) { writer.close(); });
}

std::filesystem::path successor_of(const std::filesystem::path& capture) {
  std::filesystem::path path = std::filesystem::weakly_canonical(capture);
  return path.replace_filename("." + path.filename().string() + ".next");
}

}  // namespace hindsight::launcher
