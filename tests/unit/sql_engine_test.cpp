#include <gtest/gtest.h>

#include "analyzer/sql/engine.h"

namespace hindsight::sql {
namespace {

// Gives one batch of three simulated kernels, and remembers what each reading asked for.
class SqlEngine : public ::testing::Test {
 protected:
  std::vector<Origin> read(OriginSink& origins, std::vector<Sink*> sinks) {
    Batch batch;
    for (const int64_t start : {10, 20, 30})
      batch[hind::KERNEL].append({.start = start, .duration = 5, .correlation = start});
    sinks.push_back(&origins);
    Needs& needs = readings.emplace_back();
    for (Sink* sink : sinks) {
      needs.add(sink->needs());
      if (const Sink::Commit commit = sink->consume(batch)) commit();
    }
    return origins.finish();
  }

  int64_t answer(const std::string& query, const std::stop_token& stop = {}) {
    return std::get<int64_t>(engine.table(query, SIZE_MAX, stop).at(0, 0));
  }

  std::vector<Needs> readings;
  Engine engine{
      [this](OriginSink& origins, std::vector<Sink*> sinks) { return read(origins, std::move(sinks)); }};
};

TEST_F(SqlEngine, ReadsOnlyWhatAQueryUsesAndOnlyOnce) {
  EXPECT_THROW(answer("SELECT nothing FROM kernels"), Error);
  EXPECT_TRUE(readings.empty());
  EXPECT_EQ(answer("SELECT sum(duration_ns) FROM kernels"), 15);
  EXPECT_EQ(answer("SELECT max(duration_ns) FROM kernels"), 5);
  ASSERT_EQ(readings.size(), 1);
  EXPECT_FALSE(readings[0].has(hind::KERNEL, hind::NAME) || readings[0].has(hind::COPY));
  EXPECT_EQ(answer("SELECT count(*) FROM kernels JOIN kernels AS other USING (correlation)"), 3);
  EXPECT_EQ(answer("SELECT zero_ns FROM origins"), 10);
  EXPECT_EQ(readings.size(), 3);
}

TEST_F(SqlEngine, StopsAnEndlessQueryOrAReadingAndThenGoesOn) {
  std::stop_source stop;
  const RowReceiver stopper{[&](const auto&) { stop.request_stop(); }, [](const auto&) {}};
  EXPECT_THROW(
      engine.run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n",
                 stopper, stop.get_token()),
      Cancelled);
  EXPECT_THROW(answer("SELECT count(*) FROM kernels", stop.get_token()), Cancelled);
  EXPECT_EQ(answer("SELECT count(*) FROM kernels"), 3);
}

}  // namespace
}  // namespace hindsight::sql
