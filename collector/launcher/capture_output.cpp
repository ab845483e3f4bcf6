#include "collector/launcher/capture_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include <utility>
#include "collector/counted.h"
#include "collector/launcher/spool_place.h"
#include "collector/messages.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/hash.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;

// With room for the closing marker.
uint64_t bytes_in_file(const EncodedSegment& segment) {
  constexpr uint64_t kMarkerOverhead = 128;
  return segment.frames.size() + segment.marker.ByteSizeLong() + kMarkerOverhead;
}

}  // namespace

// The parts have checksums. Two segments in a row are alike only if they hold nothing but the same facts,
// and then either's checkpoint will do.
uint64_t key_of(const hind::Marker& segment) {
  std::string parts;
  for (const hind::Part& part : segment.part()) part.AppendToString(&parts);
  return hash_bytes(parts);
}

CaptureOutput::CaptureOutput(CaptureFile file, std::string spool, KeepLast keep, bool remove_if_untouched)
    : path_(file.file()->name()),
      spool_(std::move(spool)),
      keep_(keep),
      remove_if_untouched_(remove_if_untouched),
      current_(std::make_unique<CaptureFile>(std::move(file))) {}

CaptureOutput::~CaptureOutput() {
  if (remove_if_untouched_ && current_->untouched()) unlink(path_.c_str());
}

// A synced file is of no use after a power cut unless its name is on the disk too.
void CaptureOutput::sync_folder() {
  const std::string folder = fs::absolute(path_).parent_path();
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) syncer_.request(std::make_shared<File>(descriptor, folder));
}

void CaptureOutput::write(Batch& batch, const Batch& open, int64_t now,
                          const std::function<void(uint64_t)>& before_writing) {
  if (gaps_ == 0 && batch.facts.gap_size() > 0) first_gap_ = batch.facts.gap(0).text();
  gaps_ += batch.facts.gap_size();
  if (unwritten_) {
    hind::Facts all = std::exchange(unwritten_facts_, {}).since(0);
    concatenate_facts(all, batch.facts);
    *all.add_gap() = *unwritten_;
    batch.facts = std::move(all);
  }
  const EncodedSegment segment = encode_segment(batch);
  const EncodedSegment snapshot = encode_segment(open);
  before_writing(key_of(segment.marker));
  if (keep_.limited()) rotate_if_due(segment, snapshot);
  try {
    if (current_->untouched()) sync_folder();
    current_->append(segment, snapshot);
    syncer_.request(current_->file());
    if (unwritten_ && gaps_++ == 0) first_gap_ = unwritten_->text();
    unwritten_.reset();
    if (keep_.limited()) standing_.add(batch.facts);
  } catch (const Error& error) {
    if (stop_at_failure_) throw;
    fail(error.what());
    drop_successor();
    if (unwritten_) batch.facts.mutable_gap()->RemoveLast();
    count_unwritten(batch, now);
  }
  try {
    if (successor_) {
      successor_->append(segment, snapshot);
      syncer_.request(successor_->file());
    }
  } catch (const Error& error) {
    fail(error.what());
    drop_successor();
  }
  last_write_ns_ = now;
}

void CaptureOutput::count_unwritten(const Batch& batch, int64_t now) {
  if (!unwritten_) {
    hind::Facts facts;
    unwritten_ =
        add_gap(facts, hind::Gap::DROPPED, "Events were dropped while the capture could not be written.");
    unwritten_->set_start_ns(last_write_ns_);
  }
  unwritten_->set_events(unwritten_->events() + static_cast<int64_t>(batch.event_count()));
  unwritten_->set_end_ns(now);
  unwritten_facts_.add(batch.facts);
}

void CaptureOutput::fail(const std::string& message) {
  if (!std::exchange(told_of_failure_, true)) collector::tell(message + " The program runs on regardless.");
}

// A size is an upper limit on the capture, which is two successors long at most. A time is a lower limit.
void CaptureOutput::rotate_if_due(const EncodedSegment& segment, const EncodedSegment& snapshot) {
  const CaptureFile& newest = successor_ ? *successor_ : *current_;
  const bool due = keep_.bytes > 0
                       ? newest.bytes() + bytes_in_file(segment) + bytes_in_file(snapshot) > keep_.bytes / 2
                       : last_write_ns_ - newest_began_ns_ >= keep_.ns;
  if (!due || current_->untouched()) return;
  try {
    if (successor_) {
      fs::rename(successor_->file()->name(), fs::canonical(path_));
      current_ = std::move(successor_);
      sync_folder();
    }
    begin_successor();
  } catch (const std::runtime_error& error) {
    fail("the capture cannot be shortened: " + std::string(error.what()));
    drop_successor();
  }
}

void CaptureOutput::begin_successor() {
  const std::string path = successor_of(path_);
  struct stat status {};
  fstat(current_->file()->descriptor(), &status);
  unlink(path.c_str());
  File file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & ALLPERMS),
            path);
  if (file.descriptor() < 0) throw Error(path, "cannot be created: " + system_error_text() + ".");
  try_lock(file);
  successor_ = std::make_unique<CaptureFile>(std::move(file), spool_);
  newest_began_ns_ = last_write_ns_;

  Batch head;
  head.facts = standing_.since(newest_began_ns_);
  head.facts.mutable_run()->set_start_ns(std::max(head.facts.run().start_ns(), newest_began_ns_));
  add_note(head.facts, hind::Note::INFO, "keep-last",
           "Only the end of the run was kept, as --keep-last asked.");
  successor_->append(encode_segment(head), encode_segment(Batch()));
}

void CaptureOutput::drop_successor() {
  if (successor_) unlink(successor_->file()->name().c_str());
  successor_.reset();
}

bool CaptureOutput::close() {
  drop_successor();
  try {
    // Left open, the file tells its reader that its end is missing.
    if (!unwritten_) current_->close();
    syncer_.request(current_->file());
    if (const std::string failure = syncer_.finish(); !failure.empty())
      throw Error(path_, "cannot be written to its disk: " + failure + ".");
    closed_ = !unwritten_;
  } catch (const Error& error) {
    collector::tell(error.what());
  }
  return closed_;
}

std::string CaptureOutput::summary() const {
  const std::string written = "recorded " + collector::counted(events(), "event") + " to " + path_;
  if (!closed_) return written + " before writing failed.";
  return written + (gaps_ == 0 ? "." : ", with " + collector::counted(gaps_, "gap") + ". " + first_gap_);
}

}  // namespace hindsight::launcher
