#pragma once

// What a log line's prefix says: when it was written, where, and how serious it is.

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/definitions.h"

namespace hindsight::logs {

struct CalendarTime {
  int year = 0;  // 0 if the line has none.
  int month = 0;
  int day = 0;
  int64_t since_midnight_ns = 0;
  std::optional<int> zone_seconds;  // East of UTC.
  std::optional<bool> month_first;  // How it was read, if it is all numbers with the year last.
  bool either_order = false;        // As 03/04/2025 can be.
};

struct Stamp {
  std::optional<CalendarTime> time;
  int64_t uptime_ns = kMissing;
  int64_t severity = kMissing;  // Syslog's.
  std::string_view host;
  bool from_kernel = false;
  size_t message_begin = 0;

  bool timed() const { return time || uptime_ns != kMissing; }
};

Stamp stamp_of(std::string_view line);

// The severity that a word such as ERROR or [W] near the start of a line names, or kMissing.
int64_t severity_word_in(std::string_view line);

// What stands in for the parts of a time that a line leaves out.
struct TimeDefaults {
  int64_t written_s = 0;            // The Unix time by which the log had been written.
  std::optional<int> zone_seconds;  // Otherwise this machine's time zone is used.
  std::optional<bool> month_first;  // Otherwise it is so with slashes, and not with dashes.
};

// The order of day and month in a log, as the first date in `text` that leaves no doubt has it.
std::optional<bool> month_first_in(std::string_view text);

// Nothing if there is no such date, or nanoseconds cannot count to it.
std::optional<int64_t> unix_ns(CalendarTime time, const TimeDefaults& defaults);

}  // namespace hindsight::logs
