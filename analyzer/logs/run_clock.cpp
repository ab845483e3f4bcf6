#include "analyzer/logs/run_clock.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace hindsight::logs {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kQuarterHour = 900 * kSecond;
constexpr int64_t kDay = 96 * kQuarterHour;

// The driver can take a while to notice what ended a run.
constexpr int64_t kBefore = kSecond;
constexpr int64_t kAfter = 10 * kSecond;

// The kernel log's clock is not steered like the monotonic one, and a crystal can be off by 50 in a million.
constexpr int64_t kUptimePerDrift = 20'000;

// Keeps sums of times from a damaged capture from overflowing. It allows for any year up to 2060.
int64_t summable(int64_t time) { return std::clamp(time, -(INT64_MAX / 16), INT64_MAX / 16 * 5); }

// The same date and time in the year that is nearest to `near`.
int64_t in_nearest_year(int64_t unix_ns, int64_t near) {
  using namespace std::chrono;
  constexpr double kYear = 365.2425 * kDay;
  const sys_days day{days(unix_ns / kDay)};
  const year_month_day moved =
      year_month_day(day) + years(std::lround(static_cast<double>(near - unix_ns) / kYear));
  return moved.ok() ? unix_ns + (sys_days(moved) - day).count() * kDay : unix_ns;
}

std::string zone_text(int64_t shift) {
  if (shift == 0) return "The log gives no time zone, so this machine's was taken.";
  const int64_t minutes = std::abs(shift) / (60 * kSecond);
  return fmt::format("The log gives no time zone. Its times were moved {} by {}:{:02} to fit the recording.",
                     shift < 0 ? "back" : "forward", minutes / 60, minutes % 60);
}

int64_t whole_quarter_hours(int64_t shift) {
  return std::abs(shift) > 2 * kWidestZone
             ? 0
             : std::llround(static_cast<double>(shift) / kQuarterHour) * kQuarterHour;
}

}  // namespace

RunClock::RunClock(const Origin& origin) : window_(origin.extent) {
  const hind::Run& run = origin.facts.run();
  if (run.has_time_zero_ns()) zero_ = summable(run.time_zero_ns());
  if (run.has_start_ns()) window_.cover({run.start_ns(), run.start_ns()});
  if (run.has_end_ns()) window_.cover({run.end_ns(), run.end_ns()});
  for (const hind::ClockSample& sample : origin.facts.clock_sample()) {
    const int64_t time = summable(sample.origin_ns());
    window_.cover({time, time});
    if (sample.clock() == hind::BOOT && zero_) boot_time_ = *zero_ + time - summable(sample.clock_ns());
    if (sample.clock() == hind::MONOTONIC || sample.clock() == hind::KERNEL_LOG)
      uptimes_.emplace_back(summable(sample.clock_ns()), time);
  }
  std::ranges::sort(uptimes_);
  if (window_.known()) window_ = {summable(window_.begin) - kBefore, summable(window_.end) + kAfter};
}

std::optional<int64_t> RunClock::from_uptime(int64_t uptime_ns) const {
  if (uptimes_.empty()) return std::nullopt;
  const auto sample =
      std::min(std::ranges::lower_bound(uptimes_, std::pair(uptime_ns, INT64_MIN)), uptimes_.end() - 1);
  return sample->second + (uptime_ns - sample->first);
}

std::optional<int64_t> RunClock::to_unix(int64_t time) const {
  return zero_ ? std::optional(std::max<int64_t>(*zero_ + summable(time), 0)) : std::nullopt;
}

int64_t RunClock::from_date(const LogTime& time) const {
  const int64_t zero = zero_.value_or(0);
  const int64_t unix_ns = time.unix_ns.value_or(0);
  return (time.year_assumed ? in_nearest_year(unix_ns, zero + window_.end) : unix_ns) - zero;
}

std::optional<int64_t> RunClock::distance_to(const LogTime& time) const {
  if (!window_.known()) return std::nullopt;
  std::optional<int64_t> moment = time.uptime_ns ? from_uptime(*time.uptime_ns) : std::nullopt;
  if (time.unix_ns && zero_) moment = from_date(time);
  if (!moment) return std::nullopt;
  const int64_t at = summable(*moment);
  const int64_t drift = time.uptime_ns.value_or(0) / kUptimePerDrift;
  if (at < window_.begin - drift) return at - (window_.begin + kBefore);
  return at > window_.end + drift ? at - (window_.end - kAfter) : 0;
}

std::optional<Placing> RunClock::place(const LogTime& time, bool names_the_run) const {
  std::optional<Placing> by_uptime;
  if (const auto moment = time.uptime_ns ? from_uptime(*time.uptime_ns) : std::nullopt;
      moment && is_inside(*moment))
    by_uptime = {*moment, std::max(kMillisecond, *time.uptime_ns / kUptimePerDrift)};
  if (!time.unix_ns) return by_uptime;
  if (!zero_ || !window_.known()) return std::nullopt;

  // A time in whole seconds was cut, not rounded.
  const int64_t uncertainty = *time.unix_ns % kSecond == 0 ? kSecond / 2 : kMillisecond;
  int64_t moment = from_date(time);
  if (uncertainty > kMillisecond) moment += uncertainty;
  const bool may_move = time.zone_assumed && (by_uptime || (names_the_run && !is_inside(moment)));
  const int64_t shift =
      may_move ? whole_quarter_hours((by_uptime ? by_uptime->time : window_.end) - moment) : 0;
  moment += shift;
  if (!is_inside(moment)) return std::nullopt;
  if (by_uptime && by_uptime->uncertainty_ns < uncertainty &&
      std::abs(by_uptime->time - moment) < 2 * kSecond)
    return by_uptime;
  Placing placing{moment, uncertainty};
  if (time.year_assumed)
    placing.assumptions.emplace_back("The log gives no year, so the recording's was taken.");
  if (time.zone_assumed) placing.assumptions.push_back(zone_text(shift));
  return placing;
}

}  // namespace hindsight::logs
