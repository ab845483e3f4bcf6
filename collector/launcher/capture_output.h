#pragma once

#include <functional>

#include "collector/launcher/capture_file.h"
#include "collector/launcher/file_syncer.h"
#include "collector/launcher/standing_facts.h"

namespace hindsight::launcher {

// How much of its end a capture keeps. Zero is no limit.
struct KeepLast {
  int64_t ns = 0;
  uint64_t bytes = 0;

  bool limited() const { return ns > 0 || bytes > 0; }
};

// Tells a recording's segments apart, in whichever file they are.
uint64_t key_of(const hind::Marker& segment);

// Where a recording's segments go. A failed write, such as on a full disk, costs that segment's events and
// stops nothing; the next that succeeds has the gap.
//
// To keep only the end, each segment also goes to a successor that began later. When that holds enough it is
// renamed over the capture. So nothing is ever copied, and the capture is always a whole, ordinary file.
class CaptureOutput {
 public:
  // `spool` is for the successors. With `remove_if_untouched`, a recording that never began leaves no file.
  CaptureOutput(CaptureFile file, std::string spool, KeepLast keep, bool remove_if_untouched);
  CaptureOutput(const CaptureOutput&) = delete;
  ~CaptureOutput();

  // `open` is the snapshot. `before_writing` gets the segment's key.
  void write(Batch& batch, const Batch& open, int64_t now,
             const std::function<void(uint64_t)>& before_writing);

  // Makes a failed write throw Error, before the spool lets go of its events.
  void stop_at_first_failure() { stop_at_failure_ = true; }

  // Syncs too. False if the capture is not complete on the disk.
  bool close();

  uint64_t events() const { return current_->events(); }

  // What was written and what was lost, for the user.
  std::string summary() const;

 private:
  void rotate_if_due(const EncodedSegment& segment, const EncodedSegment& snapshot);
  void begin_successor();
  void drop_successor();
  void count_unwritten(const Batch& batch, int64_t now);
  void fail(const std::string& message);
  void sync_folder();

  const std::string path_;
  const std::string spool_;
  const KeepLast keep_;
  const bool remove_if_untouched_;
  std::unique_ptr<CaptureFile> current_;
  std::unique_ptr<CaptureFile> successor_;
  StandingFacts standing_;
  int64_t newest_began_ns_ = 0;
  int64_t last_write_ns_ = 0;

  std::optional<hind::Gap> unwritten_;  // What failed writes have cost since the last good one.
  StandingFacts unwritten_facts_;
  bool stop_at_failure_ = false;
  bool told_of_failure_ = false;
  bool closed_ = false;
  size_t gaps_ = 0;
  std::string first_gap_;
  FileSyncer syncer_;
};

}  // namespace hindsight::launcher
