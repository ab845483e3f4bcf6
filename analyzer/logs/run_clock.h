#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/logs/log_rows.h"
#include "analyzer/origins.h"

namespace hindsight::logs {

// How far a time zone can be from UTC.
inline constexpr int64_t kWidestZone = kSecond * 3600 * 14;

// A moment of a log on a recording's clock.
struct Placing {
  int64_t time = 0;
  int64_t uncertainty_ns = 0;
  std::vector<std::string> assumptions;
};

inline constexpr std::string_view kSameBootAssumed =
    "The log gives only uptimes, and was taken to be of the recording's boot.";

// Relates the clock of a recording or a bundle to those of logs.
class RunClock {
 public:
  explicit RunClock(const Origin& origin);

  // Nothing if the moment is not during the recording. `names_the_run` says that other evidence ties the line
  // to it, which allows a time zone to be inferred.
  std::optional<Placing> place(const LogTime& time, bool names_the_run) const;

  // How long after the recording a moment is, or how long before it if negative. Zero if it may be during it,
  // and nothing if the two have no clock in common.
  std::optional<int64_t> distance_to(const LogTime& time) const;

  std::optional<int64_t> from_uptime(int64_t uptime_ns) const;
  std::optional<int64_t> to_unix(int64_t time) const;

  // The Unix time at which its machine had booted.
  std::optional<int64_t> boot_time() const { return boot_time_; }

 private:
  int64_t from_date(const LogTime& time) const;
  bool is_inside(int64_t time) const { return time >= window_.begin && time <= window_.end; }

  Interval window_;
  std::optional<int64_t> zero_;
  std::optional<int64_t> boot_time_;
  std::vector<std::pair<int64_t, int64_t>> uptimes_;  // In order, each with the origin's time then.
};

}  // namespace hindsight::logs
