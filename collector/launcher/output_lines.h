#pragma once

#include <unistd.h>

// The program's output as lines, on its way from a relay through a spool into the capture.

#include <deque>
#include <optional>
#include <string>

#include "collector/inject/lane.h"
#include "collector/launcher/spool_reader.h"
#include "collector/launcher/timeline.h"
#include "formats/privacy.h"

namespace hindsight::launcher {

// The relay's side. A line is masked before it reaches any disk, and only once it is whole, so that a
// secret is recognised wherever the reads fall.
class LineRecorder {
 public:
  explicit LineRecorder(int stream) : stream_(stream) {}

  void add(std::string_view bytes);

  // Whether lines of a flood are waiting for `tick`, which writes them a few times a second.
  bool holds_lines() const { return !latest_.empty(); }
  void tick();

  // Also records a last line that has no end.
  void finish();

 private:
  struct Line {
    int64_t time = 0;
    size_t bytes = 0;  // More than the text has, if that was cut.
    std::string text;
  };

  void end_line();
  void write_held();
  void write(const Line& line);
  bool open_spool();

  int stream_;
  int64_t now_ = 0;
  Line line_;
  bool after_return_ = false;
  int64_t last_redraw_ = 0;

  int64_t paid_until_ = 0;  // Each line takes some time from an allowance.
  std::deque<Line> latest_;
  int64_t last_held_write_ = 0;
  uint64_t dropped_ = 0;

  bool tried_spool_ = false;
  std::optional<inject::SpoolWriter> spool_;
  std::optional<inject::Lane> lane_;
  OutputMasker masker_{environ};
};

// The launcher's side: adds a relay's new lines and losses. False if there were no lines.
bool drain_lines(SpoolReader& spool, Timeline& timeline);
void report_lost_lines(SpoolReader& spool, Timeline& timeline);

}  // namespace hindsight::launcher
