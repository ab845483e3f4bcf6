#include <algorithm>

#include <set>
#include <sstream>

#include "tests/gpu/checks.h"

namespace hindsight {
namespace {

// CUDA events also time the wait for the first launch, and the two clocks differ a little.
constexpr double kShortestShare = 0.8;
constexpr double kLongestShare = 1.02;
constexpr double kSlackNs = 250'000;

struct Work {
  Event event;
  std::string name;
  int64_t size;
};

std::vector<Work> rows_of(const Batch& batch, std::initializer_list<Kind> kinds) {
  std::vector<Work> rows;
  for (const Kind kind : kinds) {
    for (size_t row = 0; row < batch[kind].rows; ++row) {
      const Event event = batch[kind][row];
      const Launch launch = batch.definitions.launches[event.launch];
      const int64_t threads =
          launch.grid_x * launch.grid_y * launch.grid_z * launch.block_x * launch.block_y * launch.block_z;
      rows.push_back({event, std::string(batch.definitions.text[event.name]),
                      kind == hind::KERNEL ? threads : event.bytes});
    }
  }
  return rows;
}

std::vector<Work> work_launched_in(const Batch& batch, const Event& range) {
  std::set<int64_t> correlations;
  for (const Work& call : rows_of(batch, {hind::RUNTIME_CALL, hind::DRIVER_CALL})) {
    if (call.event.start < range.start || call.event.start > end_of(range.start, range.duration)) continue;
    require(correlations.insert(call.event.correlation).second, call.name + " shares its correlation id");
  }
  std::vector<Work> work = rows_of(batch, {hind::KERNEL, hind::COPY, hind::MEMSET});
  std::erase_if(work, [&](const Work& row) { return !correlations.contains(row.event.correlation); });
  return work;
}

void check_counts(const std::vector<Work>& work, std::span<char*> expectations) {
  size_t expected_total = 0;
  for (const std::string expectation : expectations) {
    std::istringstream fields(expectation);
    std::string name;
    int64_t count = 0;
    int64_t size = 0;
    (std::getline(fields, name, ':') >> count).ignore() >> size;
    const int64_t found = std::ranges::count_if(
        work, [&](const Work& row) { return row.size == size && row.name.find(name) != std::string::npos; });
    require(found == count, "expected " + expectation + " but found " + std::to_string(found));
    expected_total += count;
  }
  require(!work.empty() && work.size() == expected_total, "there is other GPU work than expected");
}

void check_times(const std::vector<Work>& work, const Event& range, double event_ns) {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  for (const Work& row : work) {
    require(row.event.duration > 0, row.name + " has no duration");
    first = std::min(first, row.event.start);
    last = std::max(last, row.event.start + row.event.duration);
  }
  require(last - first >= event_ns * kShortestShare - kSlackNs &&
              last - first <= event_ns * kLongestShare + kSlackNs,
          "the work spans " + std::to_string(last - first) + " ns, which CUDA events do not confirm");
  require(first >= range.start - kSlackNs && last <= range.start + range.duration + kSlackNs,
          "the work lies outside its NVTX range, so the clocks disagree");
}

}  // namespace

void check_sample(const Batch& batch, double event_milliseconds, std::span<char*> expectations) {
  if (batch.facts.gap_size() > 0) throw Error("the capture has a gap: " + batch.facts.gap(0).text());
  require(std::ranges::any_of(batch.facts.device(), [](const hind::Device& it) { return it.sm_count() > 0; }),
          "no device is described");
  const std::vector<Work> ranges = rows_of(batch, {hind::RANGE});
  const auto measured = std::ranges::find(ranges, "measured", &Work::name);
  require(measured != ranges.end(), "the NVTX range is missing");
  const std::vector<Work> work = work_launched_in(batch, measured->event);
  check_counts(work, expectations);
  check_times(work, measured->event, event_milliseconds * 1e6);
}

}  // namespace hindsight
