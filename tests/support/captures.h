#pragma once

// Makes and reads captures in memory.

#include <sys/mman.h>

#include <random>
#include <set>
#include <sstream>

#include "formats/facts.h"
#include "formats/hind/reader.h"
#include "formats/hind/writer.h"

namespace hindsight::testing {

inline File file_holding(std::string_view bytes) {
  File file(memfd_create("capture", 0), "test.hind");
  file.write(bytes);
  return file;
}

// An event with everything that it refers to spelt out, so that events compare across batches.
inline std::string describe(const Batch& batch, size_t kind, size_t row) {
  const Event event = batch.tables[kind][row];
  const Definitions& definitions = batch.definitions;
  std::ostringstream text;
  text << std::hexfloat << kind << ' ' << definitions.text[event.name];
  for_each_column([&](Field, auto, auto cell) {
    if (!std::is_same_v<std::decay_t<decltype(event.*cell)>, Id>) text << ' ' << event.*cell;
  });
  const auto add_members = [&](const auto& plain) {
    for (const auto& member : members_of(plain)) text << ' ' << plain.*member.value;
  };
  add_members(definitions.tracks[event.track]);
  add_members(definitions.launches[event.launch]);
  add_members(definitions.transfers[event.transfer]);
  for (const Attribute& attribute : definitions.attributes[event.attributes]) {
    text << ' ' << definitions.text[attribute.key] << '=' << definitions.text[attribute.value];
  }
  return text.str();
}

using EventSet = std::multiset<std::string>;

inline EventSet events_of(const Batch& batch) {
  EventSet events;
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    for (size_t row = 0; row < batch.tables[kind].rows; ++row) events.insert(describe(batch, kind, row));
  }
  return events;
}

// Uses every column, with values that suit each coding and values at the edges of their types.
inline Batch random_batch(std::mt19937_64& random, size_t events) {
  const auto below = [&](uint64_t limit) { return static_cast<int64_t>(random() % limit); };
  const int64_t style = below(4);
  int64_t now = below(1'000'000'000'000) - 1000;
  const auto number = [&]() -> int64_t {
    constexpr std::array<int64_t, 5> kEdges{INT64_MIN, INT64_MAX, -1, -2, 0};
    if (style == 0) return below(2) == 0 ? kEdges[below(kEdges.size())] : static_cast<int64_t>(random());
    if (style == 1) return 1000 * below(5000);
    return style == 2 ? now += below(300) : below(8) == 0 ? below(100) : kMissing;
  };
  Batch batch;
  Definitions& definitions = batch.definitions;
  const auto text = [&] {
    return definitions.text.intern(std::string("name\xFF\0", below(7)) + std::to_string(below(9)));
  };
  for (size_t made = 0; made < events; ++made) {
    const std::vector<Attribute> attributes(below(3), {text(), text()});
    batch.tables[below(3) * 7 + style].append(
        {number(), number(), definitions.tracks.intern({.pid = below(2), .stream = below(3)}),
         below(9) == 0 ? 0 : text(),
         definitions.launches.intern({.grid_x = below(3) - 1, .shared_opt_in = below(2) - 1}),
         definitions.transfers.intern({.direction = below(3) - 1}), definitions.attributes.intern(attributes),
         number(), number(), number(), number(), number(), number(), number(),
         below(2) == 0 ? kDefault<double> : below(99) / 7.0});
  }
  return batch;
}

struct WrittenCapture {
  std::string bytes;
  std::vector<size_t> segment_bounds;  // Where each segment begins, then where the last ends.
};

inline WrittenCapture write_capture(const std::vector<Batch>& batches) {
  File file = file_holding("");
  CaptureWriter writer(file);
  WrittenCapture capture{.segment_bounds = {file.size()}};
  for (const Batch& batch : batches) {
    writer.write(batch);
    capture.segment_bounds.push_back(file.size());
  }
  writer.close();
  capture.bytes = file.read_at(0, file.size());
  return capture;
}

struct Contents {
  EventSet events;
  hind::Facts facts;
  std::set<uint32_t> origins;
};

// `appended` reaches the file after it has been opened.
inline Contents read_all(std::string_view bytes, std::string_view appended = {}) {
  File file = file_holding(bytes);
  const std::unique_ptr<Source> source = read_capture(file, Needs::everything());
  file.write(appended);
  Contents contents;
  while (const std::optional<Task> task = source->next()) {
    Batch batch;
    task->fill(batch);
    contents.events.merge(events_of(batch));
    contents.origins.insert(task->origin);
    concatenate_facts(contents.facts, batch.facts);
  }
  return contents;
}

}  // namespace hindsight::testing
