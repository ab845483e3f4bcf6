#include "collector/launcher/capture_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "formats/error.h"

namespace hindsight::launcher {
namespace {

File open_output(const std::string& path, bool replace, bool& created) {
  int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
  if (descriptor < 0 && errno == EEXIST) {
    if (!replace) throw Error(path, "already exists. Choose another name, or add --force to replace it.");
    created = false;
    descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  }
  if (descriptor < 0)
    throw Error(path,
                "cannot be created: " + system_error_text() + ". Check the folder and its permissions.");
  return {descriptor, path};
}

std::string counted(uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace

CaptureOutput::CaptureOutput(const std::string& path, bool replace)
    : file_(open_output(path, replace, created_)) {}

CaptureOutput::~CaptureOutput() {
  if (created_ && !writer_) unlink(file_.name().c_str());
}

template <class Write>
void CaptureOutput::attempt(Write write) {
  if (failed_) return;
  try {
    if (!writer_) {
      if (file_.size() > 0 && ftruncate(file_.descriptor(), 0) != 0)
        throw Error(file_.name(), "cannot be replaced: " + system_error_text() + ".");
      writer_.emplace(file_);
    }
    write(*writer_);
  } catch (const Error& error) {
    failed_ = true;
    std::fprintf(stderr, "hindsight: %s The program runs on unrecorded.\n", error.what());
  }
}

void CaptureOutput::write(const Batch& batch) {
  if (gaps_ == 0 && batch.facts.gap_size() > 0) first_gap_ = batch.facts.gap(0).text();
  gaps_ += batch.facts.gap_size();
  attempt([&](CaptureWriter& writer) { writer.write(batch); });
}

void CaptureOutput::close() {
  attempt([](CaptureWriter& writer) { writer.close(); });
}

std::string CaptureOutput::summary() const {
  const std::string written =
      "recorded " + counted(writer_ ? writer_->events_written() : 0, "event") + " to " + file_.name();
  if (failed_) return written + " before writing failed.";
  return written + (gaps_ == 0 ? "." : ", with " + counted(gaps_, "gap") + ". " + first_gap_);
}

}  // namespace hindsight::launcher
