#include "converters/importers/telemetry/sample_clock.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "formats/facts.h"

namespace hindsight::telemetry {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kDay = 86'400 * kSecond;
constexpr int64_t kMostDays = 36'500;
constexpr const char* kAdvice =
    "Give the file as it was written, or save its times as 2026-03-05 10:00:00.100.";

}  // namespace

// A round ends when a GPU comes again.
int64_t SampleClock::time_of_round(int64_t gpu) {
  int64_t& last_round = round_of_gpu_.try_emplace(gpu, kMissing).first->second;
  if (last_round == rounds_) ++rounds_;
  last_round = rounds_;
  return rounds_ * kSecond;
}

// 03/05/2026 is in March or in May, unless an earlier row has shown which.
void SampleClock::settle_order(const Sheet& sheet, std::string_view text, logs::CalendarTime& time) {
  static const RE2 kYearLast(R"(^(\d\d?)[/-](\d\d?)[/-]\d{4})");
  int first = 0;
  int second = 0;
  if (text.find_first_of("/-") > 2 ||
      !RE2::PartialMatch({text.data(), text.size()}, kYearLast, &first, &second))
    return;
  if (first > 12 || second > 12) day_first_ = first > 12;
  if (!day_first_ && first != second)
    sheet.refuse(fmt::format("cannot tell the day from the month in \"{}\". {}", text, kAdvice));
  time.day = day_first_.value_or(false) ? first : second;
  time.month = day_first_.value_or(false) ? second : first;
}

std::optional<int64_t> SampleClock::read(const Sheet& sheet, std::string_view date, std::string_view time) {
  const bool is_of_day = date.empty() && time.find(':') <= 2;
  const bool is_compact = date.size() == 8 && date.find_first_not_of("0123456789") == std::string_view::npos;
  std::string text(time);
  if (is_of_day || !date.empty()) {
    text = is_compact ? fmt::format("{}-{}-{} {}", date.substr(0, 4), date.substr(4, 2), date.substr(6), time)
                      : fmt::format("{} {}", is_of_day ? "2000-01-01" : date, time);
  } else if (text.size() == 10 && text.find_first_not_of("0123456789") == std::string::npos) {
    text += ".0";  // Unix time, from `date +%s`.
  }
  std::optional<logs::CalendarTime> moment = logs::stamp_of(text).time;
  if (!moment || moment->year == 0 || (first_ && has_dates_ == is_of_day)) return std::nullopt;
  has_dates_ = !is_of_day;
  if (is_of_day) {
    const int64_t today = last_ / kDay * kDay + moment->since_midnight_ns;
    return today < last_ - kDay / 2 && today < kMostDays * kDay ? today + kDay : today;
  }
  settle_order(sheet, text, *moment);
  zone_assumed_ = zone_assumed_ || !moment->zone_seconds;
  return logs::unix_ns(*moment, {});
}

std::optional<int64_t> SampleClock::time_of_row(const Sheet& sheet, const Columns& columns, int64_t gpu) {
  // A date alone does not tell rounds apart.
  if (columns.time == kAbsent) return has_times_ ? std::nullopt : std::optional(time_of_round(gpu));
  const std::string_view text = sheet.cell(columns.time);
  if (!first_ || text != last_text_) {
    const std::optional<int64_t> time = read(sheet, sheet.cell(columns.date), text);
    if (!time && !first_ && !text.empty())
      sheet.refuse(fmt::format("\"{}\" is not a whole date and time, with its seconds. {}", text, kAdvice));
    if (!time) return std::nullopt;
    has_times_ = true;
    last_ = *time;
    last_text_ = text;
    if (!first_) first_ = time;
  }
  return last_ - *first_;
}

void SampleClock::describe(hind::Facts& facts) const {
  const auto assume = [&](const char* text, const char* advice) {
    add_note(facts, hind::Note::INFO, "assumed-times", text, advice);
  };
  if (!has_times_) {
    assume("The log has no timestamps, so its samples were assumed to be 1 s apart.",
           "Minima, means and maxima do not depend on that. For true times, add `-o DT` to `nvidia-smi "
           "dmon`, or `timestamp` to `--query-gpu`.");
  } else if (!has_dates_) {
    assume("The log has no dates, so an earlier time of day was assumed to be the next day's.",
           "Add `-o DT` to `nvidia-smi dmon`, so that it can be matched to a run.");
  } else if (zone_assumed_) {
    assume("The log gives no time zone, so this machine's was assumed.",
           "If it was written in another, set TZ to that.");
  }
}

}  // namespace hindsight::telemetry
