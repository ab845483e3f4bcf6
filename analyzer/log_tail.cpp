#include "analyzer/log_tail.h"

#include <algorithm>
#include <numeric>

namespace hindsight {
namespace {

// Lines with no time on the origin's clock, such as a program's output in an export, come last.
constexpr int64_t kNoTime = INT64_MAX;

std::string_view source_of(const Batch& batch, size_t row) {
  const TextPool& text = batch.definitions.text;
  for (const Attribute& attribute : batch.definitions.attributes[batch[hind::LOG].attributes[row]]) {
    if (text[attribute.key] == "source") return text[attribute.value];
  }
  return {};
}

// Lines that were read together share a time, so the sort must keep their order.
template <class Line, class TimeOf>
void keep_last(std::vector<Line>& lines, size_t most, TimeOf time_of) {
  std::ranges::stable_sort(lines, {}, time_of);
  if (lines.size() > most) lines.erase(lines.begin(), lines.end() - most);
}

}  // namespace

Needs LogTailSink::needs() const {
  Needs needs;
  needs.add(hind::LOG, {hind::START, hind::DURATION, hind::NAME, hind::TRACK, hind::ATTRIBUTES});
  return needs;
}

Sink::Commit LogTailSink::consume(const Batch& batch) {
  const Events& table = batch[hind::LOG];
  std::vector<size_t> rows(table.rows);
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](size_t row) {
    // A profiler's remarks would crowd the program's last words out of a tail.
    if (most_lines_ != SIZE_MAX && source_of(batch, row) == "profiler") return true;
    return table.name[row] == 0 || !filter_.accepts(batch.origin, table.start[row]) ||
           !filter_.accepts(batch.definitions.tracks[table.track[row]]) ||
           (filter_.name && !filter_.name(batch.definitions.text[table.name[row]]));
  });
  if (rows.empty()) return {};
  const auto time_of = [&batch, &table](size_t row) {
    const bool on_own_clock = batch.definitions.tracks[table.track[row]].clock == Track().clock;
    return table.duration[row] != kUntimed && on_own_clock ? table.start[row] : kNoTime;
  };
  keep_last(rows, most_lines_, time_of);
  return [this, &batch, &table, time_of, rows = std::move(rows)] {
    const TextPool& text = batch.definitions.text;
    tails_.resize(std::max<size_t>(tails_.size(), batch.origin + 1));
    std::vector<LogLine>& tail = tails_[batch.origin];
    for (const size_t row : rows) {
      tail.push_back({batch.origin, time_of(row), std::string(source_of(batch, row)),
                      std::string(text[table.name[row]])});
    }
    if (tail.size() > most_lines_) keep_last(tail, most_lines_, &LogLine::time);
  };
}

std::vector<LogLine> LogTailSink::finish() {
  std::vector<LogLine> lines;
  for (std::vector<LogLine>& tail : tails_) {
    keep_last(tail, most_lines_, &LogLine::time);
    std::ranges::move(tail, std::back_inserter(lines));
  }
  return lines;
}

Table log_table(const std::vector<LogLine>& lines, const std::vector<Origin>& origins) {
  using enum Importance;
  return table_of<LogLine>(
      "logs", "Log lines", lines,
      {{{"file", "File", Unit::path, origins.size() > 1 ? essential : data_only},
        [&](const LogLine& it) { return origins[it.origin].file; }},
       {{"time_ns", "At", Unit::nanoseconds},
        [&](const LogLine& it) {
          return it.time == kNoTime ? Cell() : Cell(origins[it.origin].time_into_run(it.time));
        }},
       {{"source", "From", Unit::text, high}, [](const LogLine& it) { return text_or_unknown(it.source); }},
       {{"text", "Line", Unit::sentence}, [](const LogLine& it) { return it.text; }}});
}

}  // namespace hindsight
