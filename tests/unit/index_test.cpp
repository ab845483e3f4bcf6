// The timeline's index against brute force, on simulated events.

#include <gtest/gtest.h>

#include <map>

#include "analyzer/index/index_sink.h"
#include "analyzer/index/landmark.h"
#include "analyzer/index/packed_column.h"
#include "tests/support/captures.h"

namespace hindsight::index {
namespace {

using Random = std::mt19937_64;

int64_t below(Random& random, int64_t limit) { return static_cast<int64_t>(random() % limit); }

// As likely in any power of two up to 2^bits.
int64_t any_scale(Random& random, int bits) { return below(random, int64_t{1} << below(random, bits + 1)); }

struct Simulated {
  int64_t start = 0;
  int64_t duration = 0;
  std::string name;
  Kind kind = hind::KERNEL;
  Track track{.pid = 1, .device = 0, .stream = 7};
  int64_t correlation = kMissing;
  double reading = kDefault<double>;
};

void feed(IndexSink& sink, const Batch& batch) { sink.consume(batch)(); }

void feed(IndexSink& sink, std::span<const Simulated> events, size_t batch_events = 1000,
          uint32_t origin = 0) {
  for (size_t first = 0; first < events.size(); first += batch_events) {
    Batch batch{origin};
    for (const Simulated& it : events.subspan(first, std::min(batch_events, events.size() - first))) {
      batch[it.kind].append({.start = it.start,
                             .duration = it.duration,
                             .track = batch.definitions.tracks.intern(it.track),
                             .name = batch.definitions.text.intern(it.name),
                             .correlation = it.correlation,
                             .reading = it.reading});
    }
    feed(sink, batch);
  }
}

std::shared_ptr<const Index> index_of(std::span<const Simulated> events, size_t batch_events = 1000) {
  IndexSink sink;
  feed(sink, events, batch_events);
  return sink.finish();
}

uint32_t node_named(const Index& index, std::string_view label) {
  const auto found = std::ranges::find(index.nodes(), label, &Node::label);
  if (found == index.nodes().end()) throw std::runtime_error("no track " + std::string(label));
  return found - index.nodes().begin();
}

// Bursts and pauses of every scale, with some overlap, long events and disorder. The first starts at 0.
std::vector<Simulated> bursty_kernels(Random& random, size_t count) {
  std::vector<Simulated> events;
  int64_t now = 0;
  int scale = 8;
  while (events.size() < count) {
    if (below(random, 500) == 0) scale = static_cast<int>(below(random, 24));
    const int64_t duration = any_scale(random, below(random, 300) == 0 ? 36 : scale);
    events.push_back({now, duration, "k" + std::to_string(below(random, 40))});
    now += (below(random, 20) == 0 || duration > 1 << 24 ? 0 : duration) + any_scale(random, scale);
  }
  if (below(random, 2) == 0) std::ranges::shuffle(events, random);
  return events;
}

// First fit, the slow way.
std::vector<std::vector<Simulated>> rows_of(std::vector<Simulated> events) {
  std::ranges::stable_sort(events, {}, [](const Simulated& it) { return std::pair(it.start, -it.duration); });
  std::vector<std::vector<Simulated>> rows;
  for (const Simulated& event : events) {
    const auto free = std::ranges::find_if(
        rows, [&](const auto& row) { return row.back().start + row.back().duration <= event.start; });
    (free == rows.end() ? rows.emplace_back() : *free).push_back(event);
  }
  return rows;
}

Interval any_view(Random& random, const std::vector<Simulated>& events) {
  const int64_t begin = events[below(random, std::ssize(events))].start - any_scale(random, 38);
  return {begin, begin + 1 + any_scale(random, 42)};
}

struct Bucket {
  int64_t busy = 0;
  int64_t longest = 0;
  std::map<std::string, int64_t> longest_of;
};

void expect_geometry(const Index& index, Place place, const std::vector<Simulated>& row, Interval view,
                     double pixel) {
  RowGeometry geometry;
  index.row_geometry(place, view, pixel, geometry);
  const int64_t width = geometry.bucket;
  ASSERT_TRUE(width >= pixel && (width == 1 || width < 2 * pixel));
  const int64_t from = view.begin & -width;
  const int64_t to = (view.end & -width) + width;
  std::vector<std::tuple<int64_t, int64_t, std::string_view>> expected, slices;
  std::map<int64_t, Bucket> buckets;
  for (const Simulated& it : row) {
    const int64_t end = it.start + it.duration;
    if (it.duration >= width) {
      if (end > from && it.start < to) expected.emplace_back(it.start, end, it.name);
      continue;
    }
    for (int64_t at = it.start & -width; at < end || at <= it.start; at += width) {
      if (at < from || at >= to) continue;
      Bucket& bucket = buckets[at];
      bucket.busy += std::min(end, at + width) - std::max(it.start, at);
      bucket.longest = std::max(bucket.longest, it.duration);
      bucket.longest_of[it.name] = std::max(bucket.longest_of[it.name], it.duration);
    }
  }
  for (const Slice& it : geometry.slices) slices.emplace_back(it.start, it.end, index.name(it.name));
  ASSERT_EQ(slices, expected);
  ASSERT_EQ(geometry.shades.size(), buckets.size());
  auto bucket = buckets.begin();
  for (const Shade& shade : geometry.shades) {
    ASSERT_EQ(shade.start, bucket->first);
    ASSERT_NEAR(shade.busy, static_cast<double>(bucket->second.busy) / width, 1e-3);
    ASSERT_FLOAT_EQ(bucket->second.longest_of.at(std::string(index.name(shade.name))),
                    bucket->second.longest);
    ++bucket;
  }
}

TEST(Index, GeometryIsThatOfBruteForceAtEveryScale) {
  Random random(1);
  for (const size_t count : {1, 9, 300, 5000, 5000, 5000, 200'000}) {
    const std::vector<Simulated> events = bursty_kernels(random, count);
    const auto index = index_of(events, 1 + count / (1 + below(random, 30)));
    const auto rows = rows_of(events);
    const uint32_t node = node_named(*index, "Stream 7");
    ASSERT_EQ(index->nodes()[node].rows, rows.size());
    for (int round = 0; round < 200; ++round) {
      const Interval view = round < 40 ? index->extent() : any_view(random, events);
      const auto row = static_cast<uint32_t>(below(random, 2) * below(random, std::ssize(rows)));
      const double pixel =
          static_cast<double>(view.length()) / static_cast<double>(1 + any_scale(random, 12));
      SCOPED_TRACE(std::to_string(count) + " events, round " + std::to_string(round));
      ASSERT_NO_FATAL_FAILURE(expect_geometry(*index, {node, row}, rows[row], view, pixel));
    }
  }
}

TEST(Index, ARowOfSeveralPagesHasNoSeams) {
  std::vector<Simulated> events;
  for (int64_t at = 0; at < 140'000; ++at) events.push_back({100 * at, at % 97, std::to_string(at % 97)});
  const auto index = index_of(events, 50'000);
  for (const int64_t page : {65'536, 131'072}) {
    for (const int64_t pixel : {1, 64, 4096, 1 << 14, 1 << 15, 1 << 20}) {
      for (const int64_t begin : {100 * page - 500 * pixel, 100 * page, 100 * page + 1})
        expect_geometry(*index, {node_named(*index, "Stream 7"), 0}, events, {begin, begin + 1000 * pixel},
                        static_cast<double>(pixel));
    }
  }
}

TEST(Index, AGpuIsBusyWhenAnyOfItsStreamsIs) {
  Random random(8);
  for (const size_t count : {40, 3000, 3000, 3000}) {
    std::vector<Simulated> events = bursty_kernels(random, count);
    std::vector<Interval> stretches;
    for (Simulated& it : events) {
      it.track.stream = below(random, 4);
      it.start <<= it.duration > 1 << 24 ? 0 : 10;  // Or else the long events would cover all the others.
      stretches.push_back({it.start, it.start + it.duration});
    }
    events.push_back(
        {0, int64_t{1} << 40, "another GPU's", hind::KERNEL, {.pid = 1, .device = 1, .stream = 9}});
    const auto index = index_of(events, 170);
    unite(stretches);
    std::vector<Simulated> row;
    double busy = 0;
    for (const Interval& it : stretches) {
      row.push_back({it.begin, it.length()});
      busy += static_cast<double>(it.length());
    }
    ASSERT_EQ(std::ranges::count(index->nodes(), "Busy", &Node::label), 1);
    const uint32_t node = node_named(*index, "Busy");
    EXPECT_DOUBLE_EQ(index->nodes()[node].most, busy / static_cast<double>(stretches.back().end));
    EXPECT_EQ(index->nodes().front().events, std::ssize(events));
    for (int round = 0; round < 100; ++round) {
      const Interval view = any_view(random, row);
      const double pixel =
          static_cast<double>(view.length()) / static_cast<double>(1 + any_scale(random, 12));
      ASSERT_NO_FATAL_FAILURE(expect_geometry(*index, {node, 0}, row, view, pixel));
    }
  }
}

TEST(Index, ALandmarkUndoesAnyRotationOfALoopOfLayers) {
  std::vector<std::string_view> turn{"copy", "norm"};
  for (int layer = 0; layer < 12; ++layer) turn.insert(turn.end(), {"gemm", "norm", "gemm", "copy"});
  for (size_t before = 0; before < turn.size(); ++before) {
    for (size_t after = 0; after < turn.size(); ++after) {
      std::array turns{turn, turn};
      std::rotate(turns[0].begin(), turns[0].begin() + static_cast<int>(before), turns[0].end());
      std::rotate(turns[1].begin(), turns[1].begin() + static_cast<int>(after), turns[1].end());
      const auto [first, second] = common_landmark(turns).value();
      ASSERT_EQ(first, 0);
      ASSERT_EQ((after + second) % turn.size(), before);
    }
  }
  using Turns = std::array<std::vector<std::string_view>, 2>;
  EXPECT_EQ(common_landmark(Turns{{{"old", "b", "c"}, {"c", "new", "new", "b"}}}),
            (std::array<size_t, 2>{1, 3}));
  EXPECT_FALSE(common_landmark(Turns{{{"a", "b"}, {"c"}}}));
  EXPECT_FALSE(common_landmark(Turns{{{"a", "b"}, {}}}));
}

TEST(Index, PlotsKeepTheLeastAndTheMostOfEachBucket) {
  Random random(2);
  std::vector<Simulated> samples;
  for (int64_t now = 0; samples.size() < 80'000; now += 1 + any_scale(random, 22))
    samples.push_back({now,
                       0,
                       "gpu.power_w",
                       hind::SAMPLE,
                       {.device = 0},
                       kMissing,
                       static_cast<double>(below(random, 99'999)) / 7 - 50});
  const auto index = index_of(samples, 7000);
  std::vector<PlotColumn> columns;
  for (int round = 0; round < 100; ++round) {
    const Interval view = any_view(random, samples);
    const int64_t width =
        std::max<int64_t>(std::bit_floor<uint64_t>(view.length() / (1 + below(random, 900))), 1);
    index->plot_geometry(node_named(*index, "gpu.power_w"), view, static_cast<double>(width), columns);
    std::map<int64_t, std::tuple<int64_t, double, double, double>> expected;
    for (const Simulated& it : samples) {
      const int64_t bucket = it.start & -width;
      const auto alone = std::tuple(it.start, it.reading, it.reading, it.reading);
      if (bucket + width <= view.begin) {
        expected[INT64_MIN] = alone;
      } else if (bucket > view.end) {
        expected.try_emplace(INT64_MAX, alone);
      } else {
        auto& [time, last, least, most] = expected.try_emplace(bucket, alone).first->second;
        std::tie(time, last, least, most) =
            std::tuple(it.start, it.reading, std::min(least, it.reading), std::max(most, it.reading));
      }
    }
    ASSERT_EQ(columns.size(), expected.size());
    auto next = expected.begin();
    for (const PlotColumn& it : columns)
      ASSERT_EQ(std::tuple(it.time, it.last, it.least, it.most), next++->second);
  }
}

TEST(Index, HitsAndAreasAreThoseOfBruteForce) {
  Random random(3);
  const std::vector<Simulated> events = bursty_kernels(random, 4000);
  const auto index = index_of(events);
  const auto rows = rows_of(events);
  const uint32_t node = node_named(*index, "Stream 7");
  for (int round = 0; round < 300; ++round) {
    const Interval time = any_view(random, events);
    const int64_t slack = any_scale(random, 30);
    const auto distance = [&](int64_t start, int64_t end) {
      return std::max({start - time.begin, time.begin - end, int64_t{0}});
    };
    int64_t nearest = INT64_MAX;
    for (const Simulated& it : rows[0])
      nearest = std::min(nearest, distance(it.start, it.start + it.duration));
    const std::optional<Slice> hit = index->hit({node, 0}, time.begin, slack);
    ASSERT_EQ(hit.has_value(), nearest <= slack);
    ASSERT_TRUE(!hit || distance(hit->start, hit->end) == nearest);

    std::vector<Place> places;
    std::vector<Interval> inside;
    std::map<std::string_view, std::tuple<int64_t, int64_t, int64_t>> expected, totals;
    for (uint32_t row = 0; row < rows.size(); row += 1 + below(random, 2)) {
      places.push_back({node, row});
      for (const Simulated& it : rows[row]) {
        if (it.start >= time.end || (it.start < time.begin && it.start + it.duration <= time.begin)) continue;
        inside.push_back({std::max(it.start, time.begin), std::min(it.start + it.duration, time.end)});
        auto& [count, total, longest] = expected[it.name];
        ++count;
        total += inside.back().length();
        longest = std::max(longest, inside.back().length());
      }
    }
    const AreaStatistics area = index->area(places, time);
    for (const NameTotal& it : area.names) totals[it.name] = {it.count, it.total_ns, it.longest_ns};
    ASSERT_EQ(totals, expected);
    ASSERT_EQ(area.count, std::ssize(inside));
    unite(inside);
    int64_t busy = 0;
    for (const Interval& it : inside) busy += it.length();
    ASSERT_EQ(area.busy_ns, busy);
  }
}

TEST(Index, SearchVisitsEveryMatchOnceInOrderAndWraps) {
  Random random(4);
  std::vector<Simulated> events = bursty_kernels(random, 3000);
  std::vector<int64_t> starts;
  for (Simulated& it : events) {
    it.track.stream = below(random, 3);
    if (it.name.starts_with("k3")) starts.push_back(it.start);
  }
  std::ranges::sort(starts);
  const auto index = index_of(events, 170);
  const Matches matches = index->search("K3");
  ASSERT_EQ(matches.events, std::ssize(starts));
  EXPECT_EQ(index->search("k.").events, 0);
  for (const bool forwards : {true, false}) {
    std::set<Ref> seen;
    std::optional<Ref> at;
    for (size_t step = 0; step <= starts.size(); ++step) {
      at = index->next_match(matches, forwards ? -1 : kLatest, at, forwards);
      ASSERT_EQ(index->slice(at.value()).start,
                starts[forwards ? step % starts.size() : (2 * starts.size() - 1 - step) % starts.size()]);
      seen.insert(*at);
    }
    EXPECT_EQ(seen.size(), starts.size());
  }
  const std::vector<KernelLaunch> launches = index->launches_of("k3");
  EXPECT_EQ(std::ssize(launches), std::ranges::count(events, "k3", &Simulated::name));
  EXPECT_TRUE(std::ranges::is_sorted(launches, {}, &KernelLaunch::start));
}

TEST(Index, AParentThatArrivesLastIsOnTopAndPreviewsStayValid) {
  const Track thread{.pid = 1, .tid = 1};
  std::vector<std::shared_ptr<const Index>> previews;
  IndexSink sink([&](auto preview) { previews.push_back(std::move(preview)); });
  feed(sink,
       std::vector<Simulated>{{0, 5, "inner", hind::OPERATOR, thread},
                              {0, 10, "outer", hind::RANGE, thread},
                              {20, 10, "last", hind::RANGE, thread},
                              {0, kUnfinished, "main", hind::RANGE, thread}},
       1);
  const auto index = sink.finish();
  const Ref inner = index->find({0, hind::OPERATOR, 0}).value();
  EXPECT_EQ(index->place_of(inner).value().row, 2);
  const Slice main = index->slice(index->find({0, hind::RANGE, 2}).value());
  EXPECT_TRUE(main.unfinished);
  EXPECT_EQ(main.end, 30);
  ASSERT_FALSE(previews.empty());
  EXPECT_FALSE(previews[0]->complete());
  EXPECT_TRUE(index->continues(*previews[0]));
  EXPECT_EQ(previews[0]->event_count(), 1);
  EXPECT_EQ(previews[0]->place_of(inner).value().row, 0);
}

TEST(Index, AnEventThatBeganAsTheRunDiedIsStillKnownAsUnfinished) {
  const auto index =
      index_of(std::vector<Simulated>{{0, 10, "done"}, {10, kUnfinished, "hung"}, {10, 0, "instant"}});
  const uint32_t node = node_named(*index, "Stream 7");
  EXPECT_EQ(index->name(index->unfinished_in({node, 0}).value().name), "hung");
  EXPECT_FALSE(index->unfinished_in({node, 1}));
}

TEST(Index, ActivityLastsAsLongAsUnfinishedWork) {
  const Simulated late_reading{5'000, 0, "power", hind::SAMPLE, {.device = 0}, kMissing, 1};
  EXPECT_EQ(index_of(std::vector<Simulated>{{0, 10, "done"}, late_reading})->activity().length(), 10);
  EXPECT_EQ(index_of(std::vector<Simulated>{{0, kUnfinished, "hung"}, late_reading})->activity().length(),
            5'000);
}

TEST(Index, HeavyOverlapTakesTheFewestLanes) {
  Random random(5);
  std::vector<Simulated> events(3000, {0, 1, "k"});
  for (Simulated& it : std::span(events).subspan(1))
    std::tie(it.start, it.duration) = std::pair(below(random, 10'000), below(random, 900));
  const auto index = index_of(events);
  const auto rows = rows_of(events);
  const uint32_t node = node_named(*index, "Stream 7");
  ASSERT_GT(rows.size(), 100);
  ASSERT_EQ(index->nodes()[node].rows, rows.size());
  for (uint32_t row = 0; row < rows.size(); ++row)
    expect_geometry(*index, {node, row}, rows[row], index->extent(), 1);
}

TEST(Index, IdsAreTheSourcesOrderAndArrowsStayInTheirProcess) {
  const Track thread{.pid = 1, .tid = 1};
  const auto index = index_of(
      std::vector<Simulated>{{50, 5, "_Z5saxpyPf", hind::KERNEL, {.pid = 1, .device = 0, .stream = 7}, 9},
                             {40, 5, "elsewhere", hind::KERNEL, {.pid = 2, .device = 0, .stream = 7}, 9},
                             {30, 5, "first", hind::KERNEL, {.pid = 1, .device = 0, .stream = 7}, 9},
                             {1, 5, "cuGraphLaunch", hind::DRIVER_CALL, thread, 9},
                             {0, 9, "cudaGraphLaunch", hind::RUNTIME_CALL, thread, 9}},
      3);
  const Ref saxpy = index->find({0, hind::KERNEL, 0}).value();
  const Ref first = index->find({0, hind::KERNEL, 2}).value();
  const Ref call = index->find({0, hind::RUNTIME_CALL, 0}).value();
  EXPECT_EQ(index->name(index->slice(saxpy).name), "saxpy(float*)");
  EXPECT_EQ(index->details(first).id, (EventId{0, hind::KERNEL, 2}));
  EXPECT_FALSE(index->find({0, hind::KERNEL, 3}));
  using Links = std::vector<std::pair<Ref, Ref>>;
  EXPECT_EQ(index->links(call), (Links{{call, first}, {call, saxpy}}));
  EXPECT_EQ(index->links(saxpy), (Links{{call, saxpy}}));
  EXPECT_EQ(index->neighbour(first, true), saxpy);
  EXPECT_FALSE(index->neighbour(first, false));
}

// Where two origins' kernels land, which start at 500 and at 70 on their own clocks.
std::pair<int64_t, int64_t> starts_given(std::optional<int64_t> first_zero,
                                         std::optional<int64_t> second_zero) {
  IndexSink sink;
  for (const uint32_t origin : {0, 1}) {
    Batch batch{origin};
    if (const auto zero = origin == 0 ? first_zero : second_zero)
      batch.facts.mutable_run()->set_time_zero_ns(*zero);
    feed(sink, batch);
    feed(sink, std::vector<Simulated>{{origin == 0 ? 500 : 70, 1000, "k"}}, 1, origin);
  }
  const auto index = sink.finish();
  return {index->slice(index->find({0, hind::KERNEL, 0}).value()).start,
          index->slice(index->find({1, hind::KERNEL, 0}).value()).start};
}

TEST(Index, OriginsShareAClockWhereUnixTimeAllows) {
  using Starts = std::pair<int64_t, int64_t>;
  EXPECT_EQ(starts_given(10'000, 10'600), Starts(0, 170));
  EXPECT_EQ(starts_given(10'000, 10'000), Starts(430, 0));
  EXPECT_EQ(starts_given(10'000, std::nullopt), Starts(0, 0));
  EXPECT_EQ(starts_given(10'000, 9'000'000), Starts(0, 0));
}

TEST(Index, EveryEventOfAnOddCaptureCanBeFoundAndDrawn) {
  Random random(6);
  for (int round = 0; round < 40; ++round) {
    IndexSink sink;
    const Batch batch = testing::random_batch(random, 300);
    feed(sink, batch);
    const auto index = sink.finish();
    RowGeometry geometry;
    for (int kind = 0; kind < static_cast<int>(kKindCount); ++kind) {
      for (size_t row = 0; row < batch.tables[kind].rows; ++row) {
        const EventId id{0, kind, static_cast<int64_t>(row)};
        const Ref ref = index->find(id).value();
        ASSERT_EQ(index->details(ref).id, id);
        ASSERT_EQ(index->name(index->slice(ref).name), batch.definitions.text[batch.tables[kind].name[row]]);
        const Place place = index->place_of(ref).value();
        index->row_geometry(place, {-kLatest, kLatest}, 1e16, geometry);
        ASSERT_LE(index->slice(ref).start, index->slice(ref).end);
      }
    }
  }
}

TEST(PackedColumn, GivesBackValuesOfEveryWidth) {
  Random random(7);
  for (int bits = 0; bits <= 64; ++bits) {
    std::vector<int64_t> values(1 + below(random, 700));
    const uint64_t base = random();
    const int64_t zeros = below(random, 65 - std::max(bits, 1));
    for (int64_t& value : values)
      value = static_cast<int64_t>(base + (bits == 0 ? 0 : random() >> (64 - bits) << zeros));
    const PackedColumn column(values);
    for (size_t row = 0; row < values.size(); ++row) ASSERT_EQ(column[row], values[row]) << bits;
    int64_t found = 0;
    column.find(values.back(), values.size(), [&](size_t) { ++found; });
    EXPECT_EQ(found, std::ranges::count(values, values.back()));
  }
}

}  // namespace
}  // namespace hindsight::index
