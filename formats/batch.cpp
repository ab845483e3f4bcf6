#include "formats/batch.h"

#include "formats/facts.h"

namespace hindsight {
namespace {

constexpr size_t kFullBatchTextBytes = size_t{16} << 20;

template <class AnyPool>
std::vector<Id> intern_all(AnyPool& into, const AnyPool& from) {
  std::vector<Id> ids(from.size());
  for (Id id = 1; id < ids.size(); ++id) ids[id] = into.intern(from[id]);
  return ids;
}

}  // namespace

size_t Batch::event_count() const {
  size_t count = 0;
  for (const Events& table : tables) count += table.rows;
  return count;
}

bool Batch::empty() const { return event_count() == 0 && facts.ByteSizeLong() == 0; }

bool Batch::full() const {
  return event_count() >= kFullBatchEvents || definitions.text.total_bytes() >= kFullBatchTextBytes;
}

void Batch::append(const Batch& other) {
  const Definitions& from = other.definitions;
  const std::vector<Id> text = intern_all(definitions.text, from.text);
  const std::vector<Id> tracks = intern_all(definitions.tracks, from.tracks);
  const std::vector<Id> launches = intern_all(definitions.launches, from.launches);
  const std::vector<Id> transfers = intern_all(definitions.transfers, from.transfers);
  std::vector<Id> attributes(from.attributes.size());
  for (Id id = 1; id < attributes.size(); ++id) {
    std::vector<Attribute> list = from.attributes[id];
    for (Attribute& attribute : list) attribute = {text[attribute.key], text[attribute.value]};
    attributes[id] = definitions.attributes.intern(list);
  }

  for (size_t kind = 0; kind < kKindCount; ++kind) {
    const Events& table = other.tables[kind];
    for (size_t row = 0; row < table.rows; ++row) {
      Event event = table[row];
      event.name = text[event.name];
      event.track = tracks[event.track];
      event.launch = launches[event.launch];
      event.transfer = transfers[event.transfer];
      event.attributes = attributes[event.attributes];
      tables[kind].append(event);
    }
  }
  concatenate_facts(facts, other.facts);
}

void Batch::clear() {
  definitions.clear();
  for (Events& table : tables) table.clear();
  facts.Clear();
}

}  // namespace hindsight
