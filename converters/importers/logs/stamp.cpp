#include "converters/importers/logs/stamp.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "converters/importers/logs/months.h"
#include "converters/importers/logs/text.h"
#include "formats/ascii.h"

namespace hindsight::logs {
namespace {

using namespace std::chrono;
using namespace std::string_view_literals;

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kDaySeconds = 86'400;
constexpr int64_t kSeverities = 8;

// A time further into the line than this belongs to its message.
constexpr size_t kLongestPrefix = 72;

// Takes things off the front of a line.
struct Cursor {
  std::string_view rest;

  bool take(std::string_view text) {
    if (!rest.starts_with(text)) return false;
    rest.remove_prefix(text.size());
    return true;
  }

  bool take_any(std::string_view characters) {
    if (rest.empty() || characters.find(rest.front()) == std::string_view::npos) return false;
    rest.remove_prefix(1);
    return true;
  }

  void skip_spaces() {
    while (take(" ")) {
    }
  }

  bool number(int64_t& value, size_t fewest_digits, size_t most_digits) {
    size_t digits = 0;
    int64_t sum = 0;
    for (; digits < std::min(rest.size(), most_digits) && is_digit(rest[digits]); ++digits)
      sum = sum * 10 + (rest[digits] - '0');
    if (digits < fewest_digits) return false;
    rest.remove_prefix(digits);
    value = sum;
    return true;
  }

  int64_t fraction_ns() {
    int64_t sum = 0;
    for (int64_t unit = kSecond / 10; !rest.empty() && is_digit(rest.front()); unit /= 10) {
      sum += unit * (rest.front() - '0');
      rest.remove_prefix(1);
    }
    return sum;
  }

  std::string_view word() {
    const std::string_view taken = rest.substr(0, rest.find(' '));
    rest.remove_prefix(taken.size());
    return taken;
  }
};

// Removes and returns the last word.
std::string_view take_last_word(std::string_view& text) {
  while (text.ends_with(' ') || text.ends_with(',')) text.remove_suffix(1);
  size_t begin = text.size();
  while (begin > 0 && " \t[(<>|\"="sv.find(text[begin - 1]) == std::string_view::npos) --begin;
  const std::string_view word = text.substr(begin);
  text.remove_suffix(word.size());
  return word;
}

std::optional<int64_t> whole_number(std::string_view word, size_t fewest_digits, size_t most_digits) {
  Cursor cursor{word};
  int64_t value = 0;
  return cursor.number(value, fewest_digits, most_digits) && cursor.rest.empty() ? std::optional(value)
                                                                                 : std::nullopt;
}

CalendarTime date(int64_t year, int64_t month, int64_t day) {
  return {static_cast<int>(year), static_cast<int>(month), static_cast<int>(day)};
}

// 2024-03-05, 2024/3/5, 3/5/2024, 25/3/2024, 5.3.2024, or glog's severity and date, E0305.
std::optional<CalendarTime> numeric_date(std::string_view word, Stamp& stamp) {
  Cursor cursor{word};
  int64_t first = 0;
  if (cursor.take_any("IWEF") && cursor.number(first, 3, 8) && cursor.rest.empty()) {
    stamp.severity = std::array{6, 4, 3, 2}["IWEF"sv.find(word.front())];
    return date(first / 10'000, first / 100 % 100, first % 100);
  }
  cursor = {word};
  int64_t second = 0;
  int64_t third = 0;
  if (!cursor.number(first, 1, 4) || !cursor.take_any("-/.") || !cursor.number(second, 1, 2) ||
      !cursor.take_any("-/.") || !cursor.number(third, 1, 4) || cursor.rest.size() > 1) {
    return std::nullopt;
  }
  if (first > 31) return date(first, second, third);
  if (third < 1000) return std::nullopt;
  const bool month_first = second > 12 || (word.find('/') != std::string_view::npos && first <= 12);
  CalendarTime time = month_first ? date(third, first, second) : date(third, second, first);
  time.month_first = month_first;
  time.either_order = first <= 12 && second <= 12 && word.find('.') == std::string_view::npos;
  return time;
}

// The date that ends `before`, which loses it.
std::optional<CalendarTime> take_date(std::string_view& before, Stamp& stamp) {
  std::string_view word = take_last_word(before);
  if (const auto numeric = numeric_date(word, stamp)) return numeric;
  const std::optional<int64_t> year = whole_number(word, 4, 4);
  if (year) word = take_last_word(before);
  std::string_view other = take_last_word(before);
  if (!whole_number(word, 1, 2)) std::swap(word, other);
  const std::optional<int64_t> day = whole_number(word, 1, 2);
  const int month = day ? month_number(other) : 0;
  return month == 0 ? std::nullopt : std::optional(date(year.value_or(0), month, *day));
}

// CST and IST are left out, since each names several zones.
std::optional<int> take_zone_name(Cursor& cursor) {
  using Zone = std::pair<std::string_view, int>;
  static constexpr auto kHoursEast = std::to_array<Zone>(
      {{"WET", 0},  {"WEST", 1}, {"BST", 1},  {"CET", 1},  {"CEST", 2}, {"EET", 2},   {"EEST", 3},
       {"MSK", 3},  {"HKT", 8},  {"SGT", 8},  {"JST", 9},  {"KST", 9},  {"AEST", 10}, {"AEDT", 11},
       {"EST", -5}, {"EDT", -4}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8},  {"PDT", -7}});
  if (cursor.rest.empty() || !is_upper(cursor.rest.front())) return std::nullopt;
  const std::string_view head = cursor.rest.substr(0, 5);
  const auto* zone = std::ranges::find(kHoursEast, head.substr(0, head.find_first_of(" ]:,")), &Zone::first);
  if (zone == kHoursEast.end()) return std::nullopt;
  cursor.take(zone->first);
  return zone->second * 3600;
}

std::optional<int> take_zone(Cursor& cursor) {
  if (cursor.take("Z") || cursor.take(" UTC") || cursor.take(" GMT")) return 0;
  Cursor ahead = cursor;
  const bool is_attached = !ahead.take(" ");
  if (const std::optional<int> named = is_attached ? std::nullopt : take_zone_name(ahead)) {
    cursor = ahead;
    return named;
  }
  const bool west = ahead.rest.starts_with('-');
  int64_t hour = 0;
  int64_t minute = 0;
  if (!ahead.take_any("+-") || !ahead.number(hour, 2, 2) || hour > 14) return std::nullopt;
  const bool hours_only =
      is_attached && (ahead.rest.empty() || ahead.rest.starts_with(' ') || ahead.rest.starts_with(']'));
  ahead.take(":");
  if (!hours_only && !ahead.number(minute, 2, 2)) return std::nullopt;
  cursor = ahead;
  return static_cast<int>((west ? -60 : 60) * (hour * 60 + minute));
}

// "Mon Jan 20 10:18:26 2025" or "Mon Jan 20 10:18:26 CET 2025". In other lines, a number there starts the
// message.
int take_closing_year(Cursor& cursor, std::string_view before_date) {
  static constexpr std::array kDays{"Mon"sv, "Tue"sv, "Wed"sv, "Thu"sv, "Fri"sv, "Sat"sv, "Sun"sv};
  Cursor ahead = cursor;
  if (!ahead.take(" ")) return 0;
  if (Cursor zone = ahead; !ahead.rest.empty() && !is_digit(ahead.rest.front())) {
    const std::string_view name = zone.word();
    if (name.size() > 5 || std::ranges::any_of(name, is_lower) || !zone.take(" ")) return 0;
    ahead = zone;
  }
  int64_t year = 0;
  if (!ahead.number(year, 4, 5) || year < 1970 || year > 2200) return 0;
  const bool ends_line = ahead.rest.find_first_not_of(' ') == std::string_view::npos;
  if (!ends_line && std::ranges::count(kDays, take_last_word(before_date)) == 0) return 0;
  cursor = ahead;
  return static_cast<int>(year);
}

// Every calendar form has a time of day, so this finds that and then looks to either side.
bool take_calendar_time(Cursor& line, Stamp& stamp) {
  const std::string_view text = line.rest;
  for (size_t colon = 1; colon + 2 < std::min(text.size(), kLongestPrefix); ++colon) {
    if (text[colon] != ':' || !is_digit(text[colon - 1])) continue;
    const size_t begin = colon - (colon > 1 && is_digit(text[colon - 2]) ? 2 : 1);
    Cursor cursor{text.substr(begin)};
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    if (!cursor.number(hour, 1, 2) || !cursor.take(":") || !cursor.number(minute, 2, 2)) continue;
    // Only `dmesg -H` has no seconds.
    if (!(cursor.take(":") && cursor.number(second, 2, 2)) && !cursor.rest.starts_with(']')) continue;
    std::string_view before = text.substr(0, begin);
    std::optional<CalendarTime> time = take_date(before, stamp);
    if (!time || hour > 23 || minute > 59 || second > 60) continue;
    const int64_t fraction = cursor.take_any(".,") ? cursor.fraction_ns() : 0;
    if (cursor.take(" AM")) hour %= 12;
    if (cursor.take(" PM")) hour = hour % 12 + 12;
    time->since_midnight_ns = ((hour * 60 + minute) * 60 + second) * kSecond + fraction;
    time->zone_seconds = take_zone(cursor);
    Cursor ahead = cursor;
    if (int64_t year = 0; time->year == 0 && ahead.take(" ") && ahead.number(year, 4, 4) && ahead.take("]")) {
      time->year = static_cast<int>(year);
      stamp.from_kernel = true;
      cursor = ahead;
    }
    if (time->year == 0) time->year = take_closing_year(cursor, before);
    cursor.take("]");
    stamp.time = time;
    line = cursor;
    return true;
  }
  return false;
}

CalendarTime from_unix_ns(int64_t time) {
  const year_month_day day{sys_days(days(time / kSecond / kDaySeconds))};
  CalendarTime result = date(int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
  result.since_midnight_ns = time % (kDaySeconds * kSecond);
  result.zone_seconds = 0;
  return result;
}

// "1709632800.123456 ", as `journalctl -o short-unix` prints it.
bool take_unix_time(Cursor& line, Stamp& stamp) {
  Cursor cursor = line;
  int64_t seconds = 0;
  if (!cursor.rest.starts_with('1') || !cursor.number(seconds, 10, 10) || !cursor.take(".")) return false;
  stamp.time = from_unix_ns(seconds * kSecond + cursor.fraction_ns());
  line = cursor;
  return true;
}

// "[ 123.456789]", with the interval that `dmesg -d` adds.
bool take_uptime(Cursor& line, Stamp& stamp) {
  Cursor cursor = line;
  cursor.skip_spaces();
  if (!cursor.take("[")) return false;
  cursor.skip_spaces();
  int64_t seconds = 0;
  if (!cursor.number(seconds, 1, 9) || !cursor.take(".")) return false;
  const size_t left = cursor.rest.size();
  const int64_t fraction = cursor.fraction_ns();
  const size_t decimals = left - cursor.rest.size();
  if (cursor.take(" <")) cursor.rest.remove_prefix(std::min(cursor.rest.find(']'), cursor.rest.size()));
  if (!cursor.take("]")) return false;
  stamp.uptime_ns = seconds * kSecond + fraction;
  stamp.from_kernel |= decimals == 6;
  line = cursor;
  return true;
}

// "6,3973,227996662,-;", a record of /dev/kmsg.
bool take_kmsg_head(Cursor& line, Stamp& stamp) {
  Cursor cursor = line;
  int64_t priority = 0;
  int64_t sequence = 0;
  int64_t microseconds = 0;
  if (!cursor.number(priority, 1, 4) || !cursor.take(",") || !cursor.number(sequence, 1, 18) ||
      !cursor.take(",") || !cursor.number(microseconds, 1, 15) || !cursor.take(",")) {
    return false;
  }
  const size_t end = cursor.rest.substr(0, kLongestPrefix).find(';');
  if (end == std::string_view::npos) return false;
  stamp.uptime_ns = microseconds * 1000;
  stamp.severity = priority % kSeverities;
  stamp.from_kernel = true;
  line.rest = cursor.rest.substr(end + 1);
  return true;
}

// "<4>" or "kern  :warn  : ".
void take_priority(Cursor& line, Stamp& stamp) {
  static constexpr std::array kNames{":emerg : "sv, ":alert : "sv, ":crit  : "sv, ":err   : "sv,
                                     ":warn  : "sv, ":notice: "sv, ":info  : "sv, ":debug : "sv};
  constexpr size_t kFacilityWidth = 6;
  Cursor cursor = line;
  if (int64_t priority = 0; cursor.take("<") && cursor.number(priority, 1, 3) && cursor.take(">")) {
    stamp.severity = priority % kSeverities;
    line = cursor;
  }
  if (line.rest.size() <= kFacilityWidth || line.rest[kFacilityWidth] != ':') return;
  cursor = {line.rest.substr(kFacilityWidth)};
  for (size_t severity = 0; severity < kNames.size(); ++severity) {
    if (!cursor.take(kNames[severity])) continue;
    stamp.severity = static_cast<int64_t>(severity);
    stamp.from_kernel = line.rest.starts_with("kern");
    line = cursor;
    return;
  }
}

// " node-a kernel:" or " node-a sshd[12]:". Anything looser would take a message's first word for a host.
void take_host_and_program(Cursor& line, Stamp& stamp) {
  Cursor cursor = line;
  if (!cursor.take(" ")) return;
  std::string_view host = cursor.word();
  std::string_view program = host;
  if (host.ends_with(':')) {
    host = {};
  } else if (cursor.take(" ")) {
    program = cursor.word();
  }
  const bool is_kernel = program == "kernel:";
  if (!is_kernel && (!program.ends_with("]:") || program.starts_with('[') || host.empty() ||
                     severity_word_in(host) != kMissing || host.starts_with('['))) {
    return;
  }
  if (!host.empty()) stamp.host = host;
  stamp.from_kernel = is_kernel;
  line = cursor;
}

// "node07: " before a line of dmesg, as pdsh and clush print it.
void take_remote_host(Cursor& line, Stamp& stamp) {
  if (line.rest.empty() || line.rest.front() < 'a' || line.rest.front() > 'z') return;
  Cursor cursor = line;
  std::string_view host = cursor.word();
  if (!host.ends_with(':') || host.starts_with("rank") || std::ranges::none_of(host, is_digit)) return;
  host.remove_suffix(1);
  cursor.skip_spaces();
  Cursor ahead = cursor;
  Stamp inner;
  if (ahead.rest.starts_with('[') && !take_uptime(ahead, inner)) take_calendar_time(ahead, inner);
  if (host.find_first_of(":/") != std::string_view::npos ||
      (!inner.from_kernel && !ahead.rest.starts_with("NVRM: ")))
    return;
  stamp.host = host;
  line = cursor;
}

// The text between `"key":"` and the next quote.
std::string_view json_value(std::string_view line, std::string_view key) {
  const size_t at = line.find(key);
  if (at == std::string_view::npos) return {};
  Cursor cursor{line.substr(at + key.size())};
  while (cursor.take_any("\": ")) {
  }
  return cursor.rest.substr(0, cursor.rest.find('"'));
}

// An entry of `journalctl -o json`, or of a container's log.
Stamp json_stamp(std::string_view line) {
  Stamp stamp;
  if (const auto microseconds = whole_number(json_value(line, "\"__REALTIME_TIMESTAMP\""), 1, 16)) {
    if (*microseconds < INT64_MAX / 1000) stamp.time = from_unix_ns(*microseconds * 1000);
    stamp.host = json_value(line, "\"_HOSTNAME\"");
    stamp.severity = whole_number(json_value(line, "\"PRIORITY\""), 1, 1).value_or(kMissing);
    stamp.from_kernel = json_value(line, "\"_TRANSPORT\"") == "kernel";
    return stamp;
  }
  Cursor time{json_value(line, "\"time\"")};
  if (time.rest.empty()) time.rest = line;
  take_calendar_time(time, stamp);
  return stamp;
}

// mktime is slow, and a zone's offset changes only on the quarter hour.
int64_t local_zone_seconds(int64_t local_seconds) {
  constexpr int64_t kQuarterHour = 900;
  thread_local std::pair<int64_t, int64_t> known{-1, 0};
  if (known.first != local_seconds / kQuarterHour) {
    const time_t as_if_utc = local_seconds;
    std::tm parts{};
    gmtime_r(&as_if_utc, &parts);
    parts.tm_isdst = -1;
    known = {local_seconds / kQuarterHour, local_seconds - std::mktime(&parts)};
  }
  return known.second;
}

}  // namespace

Stamp stamp_of(std::string_view line) {
  if (line.starts_with("{\"") || line.starts_with("{ \"")) return json_stamp(line);
  Stamp stamp;
  Cursor cursor{line};
  if (!take_kmsg_head(cursor, stamp)) {
    take_remote_host(cursor, stamp);
    take_priority(cursor, stamp);
    if (take_uptime(cursor, stamp) || take_unix_time(cursor, stamp) || take_calendar_time(cursor, stamp)) {
      take_host_and_program(cursor, stamp);
      if (stamp.from_kernel) take_uptime(cursor, stamp);
    }
  }
  stamp.message_begin = line.size() - cursor.rest.size();
  return stamp;
}

int64_t severity_word_in(std::string_view line) {
  struct Word {
    std::string_view text;
    int64_t severity;
  };
  static constexpr auto kWords =
      std::to_array<Word>({{"FATAL", 2}, {"Fatal", 2},  {"CRITICAL", 2}, {"ERROR", 3},   {"Error", 3},
                           {"EE", 3},    {"WARN", 4},   {"WARNING", 4},  {"Warning", 4}, {"Warn", 4},
                           {"WW", 4},    {"NOTICE", 5}, {"INFO", 6},     {"Info", 6},    {"II", 6},
                           {"DEBUG", 7}, {"Debug", 7},  {"TRACE", 7},    {"Trace", 7},   {"Information", 6}});
  constexpr size_t kReach = 120;
  line = line.substr(0, kReach);
  const auto is_letter = [](char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; };
  for (size_t at = 0; at < line.size();) {
    const size_t begin = at;
    while (at < line.size() && is_letter(line[at])) ++at;
    if (at == begin) ++at;
    if (line[begin] < 'C' || line[begin] > 'W') continue;
    if (at == begin + 1 && begin > 0 && line[begin - 1] == '[' && line.substr(at).starts_with(']')) {
      if (const size_t letter = "EW I"sv.find(line[begin]); letter != std::string_view::npos)
        return 3 + static_cast<int64_t>(letter);
    }
    const auto* word = std::ranges::find(kWords, line.substr(begin, at - begin), &Word::text);
    if (word != kWords.end()) return word->severity;
  }
  return kMissing;
}

std::optional<bool> month_first_in(std::string_view text) {
  while (!text.empty()) {
    const std::optional<CalendarTime> time = stamp_of(take_line(text)).time;
    if (time && !time->either_order) return time->month_first;
  }
  return std::nullopt;
}

std::optional<int64_t> unix_ns(CalendarTime time, const TimeDefaults& defaults) {
  if (time.either_order && defaults.month_first && defaults.month_first != time.month_first)
    std::swap(time.month, time.day);
  const auto seconds_in = [&](int year_number) -> std::optional<int64_t> {
    const year_month_day day{year(year_number), month(time.month), std::chrono::day(time.day)};
    if (!day.ok() || year_number < 1970 || year_number > 2200) return std::nullopt;
    return sys_days(day).time_since_epoch().count() * kDaySeconds;
  };
  std::optional<int64_t> midnight = seconds_in(time.year);
  if (time.year == 0) {
    // The latest year that does not put the line after the log's end. 29 February can be eight years back.
    const int64_t latest = defaults.written_s + kDaySeconds;
    const int last_year = int{year_month_day{sys_days(days(latest / kDaySeconds))}.year()};
    for (int back = 0; back <= 8 && (!midnight || *midnight > latest); ++back)
      midnight = seconds_in(last_year - back);
  }
  if (!midnight) return std::nullopt;
  const std::optional<int> zone = time.zone_seconds ? time.zone_seconds : defaults.zone_seconds;
  const int64_t offset = zone ? *zone : local_zone_seconds(*midnight + time.since_midnight_ns / kSecond);
  return (*midnight - offset) * kSecond + time.since_midnight_ns;
}

}  // namespace hindsight::logs
