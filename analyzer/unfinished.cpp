#include "analyzer/unfinished.h"

#include <algorithm>

#include "analyzer/names.h"

namespace hindsight {
namespace {

constexpr std::array kKinds{hind::KERNEL,       hind::COPY,        hind::MEMSET, hind::GRAPH,
                            hind::RUNTIME_CALL, hind::DRIVER_CALL, hind::RANGE,  hind::SPAN};
constexpr size_t kMostKept = 1000;

void keep_latest(std::vector<UnfinishedEvent>& events) {
  std::ranges::stable_sort(events, {}, &UnfinishedEvent::start);
  if (events.size() > kMostKept) events.erase(events.begin(), events.end() - kMostKept);
}

}  // namespace

Needs UnfinishedSink::needs() const {
  Needs needs;
  for (const Kind kind : kKinds) needs.add(kind, {hind::START, hind::DURATION, hind::NAME, hind::TRACK});
  return needs;
}

Sink::Commit UnfinishedSink::consume(const Batch& batch) {
  std::vector<UnfinishedEvent> found;
  for (const Kind kind : kKinds) {
    const Events& table = batch[kind];
    for (size_t row = 0; row < table.rows; ++row) {
      if (table.duration[row] != kUnfinished) continue;
      found.push_back({batch.origin, kind, std::string(batch.definitions.text[table.name[row]]),
                       batch.definitions.tracks[table.track[row]], table.start[row]});
      if (found.size() == 2 * kMostKept) keep_latest(found);
    }
  }
  if (found.empty()) return {};
  return [this, found = std::move(found)] {
    events_.insert(events_.end(), found.begin(), found.end());
    keep_latest(events_);
  };
}

std::vector<UnfinishedEvent> UnfinishedSink::finish() {
  for (UnfinishedEvent& event : events_) event.name = demangled(event.name);
  return std::move(events_);
}

}  // namespace hindsight
