#include "analyzer/log_tail.h"

#include <algorithm>
#include <numeric>

namespace hindsight {
namespace {

constexpr size_t kLinesKept = 10;

// Lines that were read together share a time, so the sort must keep their order.
template <class Line, class TimeOf>
void keep_last(std::vector<Line>& lines, TimeOf time_of) {
  std::ranges::stable_sort(lines, {}, time_of);
  if (lines.size() > kLinesKept) lines.erase(lines.begin(), lines.end() - kLinesKept);
}

}  // namespace

Needs LogTailSink::needs() const {
  Needs needs;
  needs.add(hind::LOG, {hind::START, hind::NAME, hind::ATTRIBUTES});
  return needs;
}

Sink::Commit LogTailSink::consume(const Batch& batch) {
  const Events& table = batch[hind::LOG];
  std::vector<size_t> rows(table.rows);
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](size_t row) { return table.name[row] == 0; });
  if (rows.empty()) return {};
  keep_last(rows, [&](size_t row) { return table.start[row]; });
  return [this, &batch, &table, rows = std::move(rows)] {
    const TextPool& text = batch.definitions.text;
    tails_.resize(std::max<size_t>(tails_.size(), batch.origin + 1));
    std::vector<LogLine>& tail = tails_[batch.origin];
    for (const size_t row : rows) {
      LogLine& line =
          tail.emplace_back(LogLine{batch.origin, table.start[row], "", std::string(text[table.name[row]])});
      for (const Attribute& attribute : batch.definitions.attributes[table.attributes[row]]) {
        if (text[attribute.key] == "source") line.source = text[attribute.value];
      }
    }
    keep_last(tail, &LogLine::time);
  };
}

}  // namespace hindsight
