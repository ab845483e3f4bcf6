#include "analyzer/telemetry.h"

#include <gtest/gtest.h>

#include <random>

namespace hindsight {
namespace {

constexpr int64_t kMonitor = 1;

void feed_sample(TelemetrySink& sink, const char* name, int64_t device, int64_t time, double value) {
  Batch batch;
  batch[hind::SAMPLE].append({.start = time,
                              .track = batch.definitions.tracks.intern({.pid = kMonitor, .device = device}),
                              .name = batch.definitions.text.intern(name),
                              .reading = value});
  sink.consume(batch)();
}

TEST(Telemetry, MeanWeighsReadingsByHowLongTheyHeld) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto begin = static_cast<int64_t>(random() % 50);
    const Interval window{begin, begin + 1 + static_cast<int64_t>(random() % 50)};
    TelemetrySink sink({.windows = {window}});
    std::vector<double> in_window;
    double value = 0;
    for (int64_t time = 0; time <= 100; ++time) {
      if (time % 100 == 0 || random() % 20 == 0)
        feed_sample(sink, "limit", kMissing, time, value = random() % 9);
      if (time >= window.begin && time < window.end) in_window.push_back(value);
    }
    const Series series = sink.finish(std::vector<Origin>(1)).at(0);
    ASSERT_DOUBLE_EQ(series.mean(),
                     std::accumulate(in_window.begin(), in_window.end(), 0.0) / in_window.size());
    ASSERT_EQ(series.min, std::ranges::min(in_window));
    ASSERT_EQ(series.max, std::ranges::max(in_window));
  }
}

TEST(Telemetry, GpusTakeTheirCudaOrdinalByUuid) {
  std::vector<Origin> origins(1);
  for (const auto& [pid, ordinal, uuid] : {std::tuple(kMonitor, 0, "a"), {kMonitor, 3, "b"}, {50, 0, "b"}}) {
    hind::Device& device = *origins[0].facts.add_device();
    device.set_pid(pid);
    device.set_ordinal(ordinal);
    device.set_uuid(uuid);
  }
  TelemetrySink sink;
  feed_sample(sink, "power", 0, 0, 70);
  feed_sample(sink, "power", 3, 0, 400);
  const std::vector<Series> series = sink.finish(origins);
  EXPECT_EQ(std::tuple(series[0].uuid, series[0].device, series[0].mean()), std::tuple("b", 0, 400));
  EXPECT_FALSE(series[1].used_by_run);
}

}  // namespace
}  // namespace hindsight
