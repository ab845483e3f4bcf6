#include "analyzer/logs/log_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "formats/ascii.h"
#include "formats/machine_text.h"

namespace hindsight::logs {
namespace {

// Keeps differences of times from a damaged capture from overflowing.
int64_t bounded(int64_t time) { return std::clamp(time, -(INT64_MAX / 8), INT64_MAX / 2); }

}  // namespace

std::optional<int64_t> time_between(const LogTime& from, const LogTime& to) {
  if (from.own_ns && to.own_ns) return *to.own_ns - *from.own_ns;
  if (from.unix_ns && to.unix_ns) return *to.unix_ns - *from.unix_ns;
  if (from.uptime_ns && to.uptime_ns) return *to.uptime_ns - *from.uptime_ns;
  return std::nullopt;
}

std::string unix_time_text(int64_t unix_ns, int decimals) {
  unix_ns = std::max<int64_t>(unix_ns, 0);
  const time_t seconds = unix_ns / kSecond;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}{} UTC", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     decimals == 0 ? "" : fmt::format(".{:09}", unix_ns % kSecond).substr(0, decimals + 1));
}

void add_log_needs(Needs& needs) {
  needs.add(hind::LOG, {hind::START, hind::DURATION, hind::TRACK, hind::NAME, hind::ATTRIBUTES, hind::OBJECT,
                        hind::READING});
}

LogRows::LogRows(const Batch& batch) : batch_(batch) {
  const Definitions& definitions = batch.definitions;
  const std::vector<Id>& used = batch[hind::LOG].attributes.stored;
  places_.resize(used.empty() ? 1 : std::ranges::max(used) + 1);
  for (Id id = 1; id < places_.size(); ++id) {
    LogPlace& place = places_[id];
    for (const Attribute& attribute : definitions.attributes[id]) {
      const std::string_view key = definitions.text[attribute.key];
      const std::string_view value = definitions.text[attribute.value];
      if (key == "source") place.source = value;
      if (key == "file") place.file = value;
      if (key == "section") place.section = value;
      if (key == "host") place.host = value;
      if (key == "boot") place.boot = value;
      if (key == "assumed") place.assumed = value;
    }
  }
}

LogRow LogRows::operator[](size_t row) const {
  constexpr double kLongestUptime = 1e9;
  const Events& table = batch_[hind::LOG];
  const Track track = batch_.definitions.tracks[table.track[row]];
  LogRow result{batch_.definitions.text[table.name[row]],
                table.object[row],
                {},
                &places_[table.attributes[row]],
                track.device};
  LogTime& time = result.time;
  if (table.duration[row] == kUntimed) return result;
  (track.clock == hind::REALTIME     ? time.unix_ns
   : track.clock == hind::KERNEL_LOG ? time.uptime_ns
                                     : time.own_ns) = bounded(table.start[row]);
  if (const double uptime = table.reading[row]; uptime >= 0 && uptime < kLongestUptime)
    time.uptime_ns = std::llround(uptime * 1e6) * 1000;
  time.year_assumed = result.place->assumed.starts_with("year");
  time.order_assumed = result.place->assumed.starts_with("order");
  time.zone_assumed = result.place->assumed.ends_with("zone");
  return result;
}

std::string pci_slot(std::string_view text) {
  const std::string address = machine::pci_address(text);
  return address.empty() ? lowered(text) : address.substr(0, address.rfind('.'));
}

bool same_host(std::string_view left, std::string_view right) {
  const auto first_label = [](std::string_view name) {
    const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
    return is_address ? name : name.substr(0, name.find('.'));
  };
  return std::ranges::equal(first_label(left), first_label(right), {}, to_lower, to_lower);
}

}  // namespace hindsight::logs
