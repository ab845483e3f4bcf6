#pragma once

// When each row of a telemetry log was sampled, counted from its first.

#include <map>
#include <optional>
#include <string>

#include "converters/importers/logs/stamp.h"
#include "converters/importers/telemetry/columns.h"

namespace hindsight::telemetry {

class SampleClock {
 public:
  // Nothing if the row's time is damaged. Throws Error if the log's times are spelt ambiguously or not in
  // full.
  std::optional<int64_t> time_of_row(const Sheet& sheet, const Columns& columns, int64_t gpu);

  // The Unix time of the first row, if the log has dates.
  std::optional<int64_t> zero() const { return has_dates_ ? first_ : std::nullopt; }

  // Adds a note of what was assumed, if anything.
  void describe(hind::Facts& facts) const;

 private:
  int64_t time_of_round(int64_t gpu);
  std::optional<int64_t> read(const Sheet& sheet, std::string_view date, std::string_view time);
  void settle_order(const Sheet& sheet, std::string_view text, logs::CalendarTime& time);

  bool has_times_ = false;
  bool has_dates_ = false;
  bool zone_assumed_ = false;
  std::optional<bool> day_first_;
  std::optional<int64_t> first_;
  std::string last_text_;
  int64_t last_ = 0;
  int64_t rounds_ = 0;
  std::map<int64_t, int64_t> round_of_gpu_;
};

}  // namespace hindsight::telemetry
