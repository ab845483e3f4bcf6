#pragma once

// The lines behind the logs panel. They are read and filtered in the background.

#include <set>
#include <unordered_map>

#include "cli/log_lines.h"
#include "viewer/context.h"

namespace hindsight::viewer {

// Syslog's severities.
inline constexpr int64_t kError = 3;
inline constexpr int64_t kWarning = 4;

// A log file, a member of a bundle or archive, or a recording's own lines.
struct LogSource {
  std::string name;
  int64_t lines = 0;
  int64_t errors = 0;
  int64_t warnings = 0;
  std::string content;  // Of a bundle's file that was not read as a log, such as nvidia-smi's XML.
};

struct AllLines {
  AllLines(const std::vector<std::string>& paths, JobControl& control);

  const LogSource& source(const logs::Line& line) const { return sources[source_of.at(line.group)]; }

  // Names the line as an event, which the timeline finds whatever clock it is on.
  TimelineRequest request_for(const LogEntry& entry) const;

  // Lines of one origin that were read one after another.
  struct Stretch {
    size_t offset = 0;
    uint32_t origin = 0;
    int64_t first_id = 0;
  };

  std::vector<Stretch> stretches;
  LineSpool spool;
  logs::LineSink sink{{}, [this](const logs::Line& line, std::string_view words) { spool.add(line, words); }};
  std::vector<Origin> origins;
  std::vector<LogEntry> entries;
  std::vector<LogSource> sources;
  bool several_logs = false;
  std::unordered_map<const logs::LineGroup*, size_t> source_of;
  std::set<std::string> assumptions;
};

struct WantedLines {
  std::string words;
  int level = 0;  // All lines, warnings and worse, or errors and worse.
  const LogSource* source = nullptr;
};

struct SomeLines {
  std::shared_ptr<const AllLines> all;
  std::optional<std::vector<LogEntry>> filtered;

  const std::vector<LogEntry>& entries() const { return filtered ? *filtered : all->entries; }
};

std::shared_ptr<const SomeLines> filter_lines(const std::shared_ptr<const AllLines>& all,
                                              const WantedLines& wanted, JobControl& control);

}  // namespace hindsight::viewer
