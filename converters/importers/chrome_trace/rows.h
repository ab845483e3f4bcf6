#pragma once

// Where every dialect puts what it has made of an event.

#include <map>
#include <set>
#include <string>

#include "converters/importers/chrome_trace/event_parser.h"
#include "converters/importers/chrome_trace/splitter.h"
#include "formats/source.h"

namespace hindsight::chrome_trace {

inline std::optional<int64_t> nanoseconds(std::string_view microseconds) {
  return scaled_number(microseconds, 3);
}

inline int64_t integer(std::string_view value) { return scaled_number(value, 0).value_or(kMissing); }

// A finite number, quoted or not.
std::optional<double> number_of(std::string_view value);

// Ids are numbers, or strings that often hold a hexadecimal one. What 63 bits cannot hold is hashed.
int64_t id_number(std::string_view id);

// Past Linux's own ids. Twice as much still fits the 32 bits that other tools keep.
inline constexpr int64_t kFirstMadeUpPlace = int64_t{1} << 30;

// A pid or tid. One that is text gets a made-up number, the same in every file.
int64_t place_number(std::string_view value);

// A pid and a tid, which is kMissing for the process as a whole.
using Place = std::pair<int64_t, int64_t>;

// What can be reported only once every piece has been read.
struct Totals {
  Damage damage;
  std::map<std::string, int64_t> left_out;  // By description, in the plural.
  std::map<Place, std::string> text_ids;  // The name of a place whose id is text, unless it has a better one.
  std::set<Place> named;
  int64_t complete_events = 0;
  std::optional<int64_t> start_ns;  // Of the profiler's own spans.
  std::optional<int64_t> end_ns;

  void add(const Totals& other);
};

// An event with its definitions spelled out.
struct Row {
  Kind kind = hind::OTHER;
  Event event;
  Track track;
  Launch launch;
  Transfer transfer;
};

// Facts and totals must not depend on the needs.
class Rows {
 public:
  Rows(const Needs& needs, Batch& batch) : needs_(needs), batch_(batch) {}

  bool wants(Kind kind) const { return needs_.has(kind); }
  bool wants_details(Kind kind) const { return needs_.has(kind, hind::ATTRIBUTES); }

  // An attribute of the next row, as it is stored in the event.
  void add_detail(const JsonMember& detail) { details_.push_back(detail); }

  // The same for text that is not JSON.
  void add_label(std::string_view key, std::string_view text) { labels_.emplace_back(key, text); }

  // The event's category and all of its arguments.
  void add_details(Kind kind, const ChromeEvent& event);

  void add(Row& row, std::string_view name);

  // Adds the row under the event's own name.
  void add(Row& row, const ChromeEvent& event) { add(row, parser.text_of(event.name)); }

  hind::Facts& facts() { return batch_.facts; }

  EventParser parser;
  Totals totals;
  uint64_t offset = 0;  // Of the event being read.

 private:
  Id intern_details();

  const Needs& needs_;
  Batch& batch_;
  std::vector<JsonMember> details_;
  std::vector<std::pair<std::string_view, std::string_view>> labels_;
  std::vector<Attribute> attributes_;
};

}  // namespace hindsight::chrome_trace
