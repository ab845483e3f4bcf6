#pragma once

#include "collector/launcher/capture_output.h"
#include "collector/launcher/spool_folder.h"

namespace hindsight::launcher {

// Moves what is in a folder of spools into a capture, so that each event arrives exactly once wherever this
// process is killed: see checkpoint.h. `record` and `recover` both work through it.
class Recorder {
 public:
  Recorder(const std::filesystem::path& spool_folder, CaptureOutput& output)
      : spools(spool_folder, timeline, [this] { write_segment(); }),
        output_(output),
        checkpoints_(spool_folder) {}

  void write_segment();

  // Takes up the state that the launcher had at a segment. False if that is not known.
  bool resume_after(uint64_t segment_key);

  std::function<void()> before_segment = [] {};
  Timeline timeline;
  SpoolFolder spools;

 private:
  CaptureOutput& output_;
  Checkpoints checkpoints_;
  Batch open_;
};

}  // namespace hindsight::launcher
