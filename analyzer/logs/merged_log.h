#pragma once

// The lines of all inputs, filtered and put on one clock.

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "analyzer/logs/boots.h"
#include "analyzer/logs/run_clock.h"
#include "formats/sink.h"

namespace hindsight::logs {

// A part that is empty lets everything through.
struct LineFilter {
  std::function<bool(std::string_view)> text;
  std::optional<int64_t> severity;  // Syslog's: this, or more serious.
  std::string source;
  std::function<bool(const LogRow&)> gpu;
};

// Accepts the lines that name a GPU, given by ordinal, PCI address or UUID. `origins` tie the three together.
std::function<bool(const LogRow&)> gpu_filter(const std::string& gpu, const std::vector<Origin>& origins);

// Lines with the same whereabouts.
struct LineGroup {
  uint32_t origin = 0;
  std::string file;
  std::string source;
  std::string host;
  std::string boot;
  const BootCounter* boots = nullptr;
  size_t log = 0;  // Groups from one file or section share it.
};

// Plain data, so that it can wait in a file.
struct Line {
  LogTime time;
  const LineGroup* group = nullptr;
  int64_t number = kMissing;
  int64_t severity = kMissing;
  int64_t boot = 0;
  size_t text_size = 0;

  // 0 for the log's last boot, -1 for the one before. It is known once the log has been read.
  int64_t boots_back() const;
};

// Hands over the lines that pass, in the order in which they are read. It must outlive them.
class LineSink final : public Sink {
 public:
  using Take = std::function<void(const Line& line, std::string_view text)>;
  LineSink(LineFilter filter, Take take) : filter_(std::move(filter)), take_(std::move(take)) {}

  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // Of all lines, whether they passed or not. The GPUs are the first few that rules found, if the filter has
  // one.
  std::set<std::string> sources() const;
  const std::set<std::string>& gpus() const { return gpus_; }

  bool is_one_text_log() const;

 private:
  std::pair<const LineGroup*, BootCounter*> group_of(uint32_t origin, const LogPlace& place);
  void note_gpus(const Matches& matches);

  LineFilter filter_;
  Take take_;
  bool has_only_numbered_lines_ = true;
  std::set<std::string> gpus_;
  std::map<std::tuple<uint32_t, std::string, std::string>, size_t> logs_;
  std::map<std::pair<size_t, std::string>, BootCounter> boots_;
  std::map<std::tuple<size_t, std::string, std::string>, LineGroup> groups_;
};

// Gives lines Unix times. It refers to `origins`.
class MergedClock {
 public:
  explicit MergedClock(const std::vector<Origin>& origins);

  // Call it in the order of reading: a line with no time takes that of the line before it in its log.
  std::optional<int64_t> unix_ns(const Line& line);

  // What had to be assumed so far, each with its file.
  const std::set<std::string>& assumptions() const { return assumptions_; }

 private:
  std::optional<int64_t> own_time(const Line& line);

  const std::vector<Origin>& origins_;
  std::vector<RunClock> clocks_;
  std::vector<size_t> recordings_;
  std::vector<std::optional<int64_t>> latest_;  // By log.
  std::set<std::string> assumptions_;
  std::set<const LineGroup*> told_;
};

}  // namespace hindsight::logs
