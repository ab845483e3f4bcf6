#pragma once

// LOG rows as the analyses of logs see them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/source.h"

namespace hindsight::logs {

inline constexpr int64_t kSecond = 1'000'000'000;

// When a line was written, on whichever clocks it gives.
struct LogTime {
  std::optional<int64_t> unix_ns;
  std::optional<int64_t> uptime_ns;
  std::optional<int64_t> own_ns;  // On its origin's clock. Only a recording's lines have this.
  bool year_assumed = false;
  bool zone_assumed = false;
  bool order_assumed = false;  // Of day and month.

  bool known() const { return unix_ns || uptime_ns || own_ns; }
};

// From one time to another, on a clock that both have.
std::optional<int64_t> time_between(const LogTime& from, const LogTime& to);

// Such as "2024-03-05 11:00:00.250 UTC".
std::string unix_time_text(int64_t unix_ns, int decimals = 0);

// Where lines are from. The views are into a batch.
struct LogPlace {
  std::string_view source;
  std::string_view file;
  std::string_view section;
  std::string_view host;
  std::string_view boot;
  std::string_view assumed;
};

struct LogRow {
  std::string_view text;
  int64_t line = kMissing;  // A recording's lines have no number.
  LogTime time;
  const LogPlace* place = nullptr;
  int64_t device = kMissing;
};

void add_log_needs(Needs& needs);

// A batch's LOG table, which must outlive it.
class LogRows {
 public:
  explicit LogRows(const Batch& batch);

  size_t size() const { return batch_[hind::LOG].rows; }
  LogRow operator[](size_t row) const;

 private:
  const Batch& batch_;
  std::vector<LogPlace> places_;  // By attributes id.
};

// Such as "0000:3b:00", from any of the ways in which tools write it. A switch keeps no function number
// either.
std::string pci_slot(std::string_view text);

// Hosts are the same if their names are, up to the first dot and in any letter case.
bool same_host(std::string_view left, std::string_view right);

}  // namespace hindsight::logs
