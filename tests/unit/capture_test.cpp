#include <gtest/gtest.h>

#include <algorithm>

#include "formats/error.h"
#include "formats/hind/marker.h"
#include "tests/support/captures.h"

namespace hindsight::testing {
namespace {

struct Sample {
  std::vector<EventSet> segments;
  EventSet all;
  WrittenCapture capture;

  Sample(std::mt19937_64& random, size_t segment_count, size_t events) {
    std::vector<Batch> batches;
    for (size_t made = 0; made < segment_count; ++made) {
      segments.push_back(events_of(batches.emplace_back(random_batch(random, events))));
      all.insert(segments.back().begin(), segments.back().end());
    }
    capture = write_capture(batches);
  }

  // Nothing is invented, and every segment outside the touched bytes is whole.
  void expect_survival(const Contents& found, size_t touched_begin, size_t touched_end) const {
    EXPECT_TRUE(std::ranges::includes(all, found.events));
    for (size_t at = 0; at < segments.size(); ++at) {
      const bool touched =
          touched_begin < capture.segment_bounds[at + 1] && capture.segment_bounds[at] < touched_end;
      EXPECT_TRUE(touched || std::ranges::includes(found.events, segments[at])) << "segment " << at;
    }
  }

  // What the gaps count is what is missing, unless a gap says that it cannot know.
  void expect_honest_gaps(const Contents& found) const {
    size_t reported = 0;
    for (const hind::Gap& gap : found.facts.gap()) reported += gap.events();
    const size_t missing = all.size() - found.events.size();
    EXPECT_LE(reported, missing);
    EXPECT_TRUE(reported == missing || !std::ranges::all_of(found.facts.gap(), &hind::Gap::has_events));
  }
};

// Rewrites a capture's first segment marker.
template <class Change>
std::string with_changed_marker(const WrittenCapture& capture, Change change) {
  PlacedMarker placed = *read_marker(file_holding(capture.bytes), capture.segment_bounds[0]);
  change(placed.marker);
  return capture.bytes.substr(0, placed.begin) + encode_marker(placed.marker) +
         capture.bytes.substr(placed.end);
}

TEST(Capture, GivesBackEveryValue) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Sample sample(random, random() % 4, random() % 200);
    const Contents found = read_all(sample.capture.bytes);
    ASSERT_EQ(found.events, sample.all);
    ASSERT_EQ(found.facts.gap_size(), 0);
  }
}

TEST(Capture, CutAtAnyByteKeepsEarlierSegmentsAndSaysSo) {
  std::mt19937_64 random(2);
  const Sample sample(random, 3, 4);
  for (size_t size = 1; size < sample.capture.bytes.size() && !HasFailure(); ++size) {
    SCOPED_TRACE(size);
    const std::string prefix = sample.capture.bytes.substr(0, size);
    ASSERT_TRUE(begins_like_marker(prefix));
    const Contents found = read_all(prefix);
    sample.expect_survival(found, size, SIZE_MAX);
    sample.expect_honest_gaps(found);
    ASSERT_GT(found.facts.gap_size(), 0);
    EXPECT_EQ(found.facts.gap().rbegin()->cause(), hind::Gap::CUT_SHORT);
  }
}

TEST(Capture, GrowingWhileItIsReadChangesNothing) {
  std::mt19937_64 random(9);
  const std::string bytes = Sample(random, 3, 2).capture.bytes;
  for (size_t size = 1; size < bytes.size(); size += 3) {
    const Contents still = read_all(bytes.substr(0, size));
    const Contents growing = read_all(bytes.substr(0, size), bytes.substr(size));
    ASSERT_EQ(growing.events, still.events) << size;
    ASSERT_EQ(growing.facts.SerializeAsString(), still.facts.SerializeAsString()) << size;
  }
}

TEST(Capture, AnyFlippedBitIsNoticedAndStaysInItsSegment) {
  std::mt19937_64 random(3);
  const Sample sample(random, 3, 4);
  for (size_t at = 0; at < sample.capture.bytes.size() && !HasFailure(); ++at) {
    SCOPED_TRACE(at);
    std::string bytes = sample.capture.bytes;
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
    const Contents found = read_all(bytes);
    sample.expect_survival(found, at, at + 1);
    sample.expect_honest_gaps(found);
    EXPECT_GT(found.facts.gap_size(), 0);
  }
}

TEST(Capture, SurvivesOverwrittenDeletedInsertedAndRepeatedBytes) {
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const Sample sample(random, 5, 12);
    std::string bytes = sample.capture.bytes;
    const size_t at = random() % bytes.size();
    const size_t size = std::min<size_t>(1 + random() % (trial % 3 == 0 ? 4000 : 40), bytes.size() - at);
    std::string noise(size, '\0');
    if (trial % 8 < 4) std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    const int damage = trial % 4;
    if (damage == 0) bytes.replace(at, size, noise);
    if (damage == 1) bytes.erase(at, size);
    if (damage == 2) bytes.insert(at, noise);
    if (damage == 3) bytes.insert(at, bytes.substr(at, size));
    const Contents found = read_all(bytes);
    sample.expect_survival(found, at, at + size + 1);
    sample.expect_honest_gaps(found);
    EXPECT_TRUE(found.facts.gap_size() > 0 || found.events == sample.all);
  }
}

TEST(Capture, DamagedTableSparesTheOtherTablesOfItsSegment) {
  std::vector<Batch> batches(1);
  batches[0][hind::KERNEL].append({.start = 5});
  const EventSet kernels = events_of(batches[0]);
  batches[0][hind::LOG].append({.start = 70, .duration = 10});
  WrittenCapture capture = write_capture(batches);
  capture.bytes[capture.segment_bounds[1] - 1] ^= 1;

  const Contents found = read_all(capture.bytes);
  EXPECT_EQ(found.events, kernels);
  ASSERT_EQ(found.facts.gap_size(), 1);
  EXPECT_EQ(found.facts.gap(0).events(), 1);
  EXPECT_EQ(found.facts.gap(0).start_ns(), 70);
  EXPECT_EQ(found.facts.gap(0).end_ns(), 80);
}

TEST(Capture, NeverTakesEventsFromACaptureInsideIt) {
  std::mt19937_64 random(5);
  const Sample outer(random, 2, 10);
  const Sample inner(random, 4, 10);
  std::string bytes = outer.capture.bytes;
  bytes.insert(outer.capture.segment_bounds[0] + 30, inner.capture.bytes);
  EXPECT_EQ(read_all(bytes).events, outer.segments[1]);
}

TEST(Capture, JoinedCapturesAreSeparateOrigins) {
  std::mt19937_64 random(6);
  const Sample first(random, 2, 10);
  Sample second(random, 2, 10);
  const Contents found = read_all(first.capture.bytes + second.capture.bytes);
  second.all.insert(first.all.begin(), first.all.end());
  EXPECT_EQ(found.events, second.all);
  EXPECT_EQ(found.origins.size(), 2U);
  EXPECT_EQ(found.facts.gap_size(), 0);
}

TEST(Capture, RefusesANewerMajorVersion) {
  std::mt19937_64 random(7);
  const Sample sample(random, 1, 10);
  try {
    read_all(with_changed_marker(sample.capture, [](hind::Marker& marker) { marker.set_major_version(2); }));
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(
        error.what(),
        "test.hind: is a capture in format 2, written by a newer Hindsight; this one reads format 1. "
        "Upgrade Hindsight to open it.");
  }
}

TEST(Capture, SkipsWhatANewerMinorVersionAdded) {
  std::vector<Batch> batches(1);
  batches[0][hind::KERNEL].append({.start = 5});
  const EventSet kernels = events_of(batches[0]);
  batches[0][hind::KERNEL].object.set(0, 9);
  batches[0][hind::LOG].append({.start = 7});
  const Contents found = read_all(with_changed_marker(write_capture(batches), [](hind::Marker& marker) {
    marker.set_minor_version(9);
    marker.mutable_unknown_fields()->append("\xF8\x07\x01");
    *marker.mutable_part(1)->mutable_field()->rbegin() = 99;
    marker.mutable_part(2)->set_kind(99);
  }));
  EXPECT_EQ(found.events, kernels);
  EXPECT_EQ(found.facts.gap_size(), 0);
  EXPECT_EQ(found.facts.note(0).id(), "newer-data");
}

TEST(Capture, TreatsUndefinedIdsAndImpossibleSizesAsDamage) {
  std::vector<Batch> batches(1);
  batches[0][hind::KERNEL].append({.name = 40});
  EXPECT_EQ(read_all(write_capture(batches).bytes).facts.gap(0).cause(), hind::Gap::DAMAGED);

  batches[0][hind::KERNEL].name.stored.clear();
  for (const uint32_t rows : {0U, 2U, UINT32_MAX}) {
    const Contents found = read_all(with_changed_marker(
        write_capture(batches), [&](hind::Marker& marker) { marker.mutable_part(1)->set_rows(rows); }));
    EXPECT_TRUE(found.events.empty()) << rows;
    EXPECT_GT(found.facts.gap_size(), 0);
  }
}

TEST(Batch, AppendKeepsEveryEvent) {
  std::mt19937_64 random(8);
  Batch joined;
  EventSet expected;
  for (int trial = 0; trial < 20; ++trial) {
    const Batch batch = random_batch(random, 30);
    expected.merge(events_of(batch));
    joined.append(batch);
  }
  EXPECT_EQ(events_of(joined), expected);
}

}  // namespace
}  // namespace hindsight::testing
