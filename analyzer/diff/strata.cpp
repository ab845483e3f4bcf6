#include "analyzer/diff/strata.h"

#include <tsl/robin_map.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "analyzer/diff/gpu_state.h"
#include "analyzer/diff/places.h"
#include "analyzer/diff/step_pattern.h"
#include "analyzer/kernels/occupancy.h"
#include "analyzer/timeline/critical_path.h"
#include "analyzer/timeline/host_view.h"
#include "analyzer/timeline/search.h"
#include "formats/privacy.h"

namespace hindsight::diff {
namespace {

// Past this many geometries of one name, sizes are rounded down to a power of two.
constexpr uint32_t kMostGeometries = 512;
constexpr size_t kLongestSequence = 1'000'000;

int64_t rounded(double time) { return std::llround(std::clamp(time, -9e18, 9e18)); }

struct Sums {
  double count = 0;
  double total = 0;
  double squares = 0;
  double exposed = 0;

  void add(double duration) {
    ++count;
    total += duration;
    squares += duration * duration;
  }

  Tally tally() const {
    const double variance = count > 1 ? (squares - total * total / count) / (count - 1) : 0;
    return {rounded(count), rounded(total), rounded(std::sqrt(std::max(variance, 0.0))), rounded(exposed)};
  }
};

// Batch means, because neighbouring steps are not independent. A lone steady step shows no spread, and
// does not show that the others were warm-up.
double error_of_mean(const Steps& steps, size_t cycle) {
  const size_t first = steps.size() - steps.first_steady > 1 ? steps.first_steady : 0;
  const size_t stride = steps.size() - first >= 2 * cycle ? cycle : 1;
  const size_t count = (steps.size() - first) / stride;
  const size_t batches = std::min<size_t>(count, 10);
  Sums means;
  for (size_t batch = 0; batch < batches; ++batch) {
    const size_t from = first + batch * count / batches * stride;
    const size_t to = first + (batch + 1) * count / batches * stride;
    means.add(1.0 * (steps.bounds[to] - steps.bounds[from]) / (to - from));
  }
  return means.tally().deviation / std::sqrt(means.count);
}

Part part_of_work(const Label& label) {
  if (label.kind == hind::KERNEL)
    return label.role == Role::communication ? Part::communication : Part::kernel;
  return label.kind == hind::GRAPH ? Part::graph : label.kind == hind::COPY ? Part::copy : Part::memset;
}

// No size is negative, and a summary file has no way to say so.
int64_t size_or_missing(int64_t size) { return std::max(size, kMissing); }

Geometry geometry_of(const Detail& detail, bool coarse) {
  const Launch& it = detail.launch;
  Geometry geometry{{it.grid_x, it.grid_y, it.grid_z}, {it.block_x, it.block_y, it.block_z}, detail.bytes};
  for (int64_t* size : {&geometry.bytes, &geometry.grid[0], &geometry.grid[1], &geometry.grid[2]}) {
    *size = coarse && *size > 0 ? static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(*size)))
                                : size_or_missing(*size);
  }
  for (int64_t& size : geometry.block) size = size_or_missing(size);
  return geometry;
}

Resources resources_of(const Launch& launch, const std::optional<GpuLimits>& limits) {
  const std::optional<Occupancy> occupancy = limits ? occupancy_of(launch, *limits) : std::nullopt;
  return {size_or_missing(launch.registers), size_or_missing(launch.shared_bytes),
          size_or_missing(launch.local_bytes),
          occupancy ? std::llround(1000 * occupancy->fraction()) : kMissing};
}

class LaneTally {
 public:
  // `counted` has the tracks whose calls and ranges this lane counts: a thread can feed several.
  LaneTally(const Timeline& timeline, const Lane& lane, const Places& places, std::vector<bool> counted,
            TextPool& texts)
      : timeline_(timeline),
        lane_(lane),
        places_(places),
        counted_(std::move(counted)),
        texts_(texts),
        limits_(limits_of(lane.device)),
        steps_(timeline.has_true_times() ? find_steps(timeline, lane) : Steps()),
        pattern_(keep_whole_cycles(timeline, lane, steps_)),
        geometries_(timeline.labels.size()),
        entry_of_label_(timeline.labels.size(), kNone),
        host_code_at_(places.size(), kNone) {
    entry_of_part_.fill(kNone);
    if (steps_.size() == 0) return;
    launched_ = {steps_.launch_bounds[steps_.first_steady], steps_.launch_bounds.back()};
    timed_ = {steps_.bounds[steps_.first_steady], steps_.bounds.back()};
    if (steps_.source != Steps::Source::kernel_sequence) gpu_.step_name = steps_.name;
  }

  Gpu finish() {
    add_work();
    if (timeline_.has_true_times()) {
      add_calls();
      add_scopes();
      add_host_time();
      add_critical_path();
      gpu_.whole_time = lane_.extent.length();
    } else {
      add_kernel_time();
    }
    if (steps_.size() > 0) describe_steps();
    add_sequence();
    gpu_.uuid = lane_.device.uuid();
    gpu_.has_work = lane_.has_work();
    gpu_.state = gpu_state(timeline_, lane_, steps_.size() > 0 ? timed_ : lane_.extent);
    for (Entry& entry : entries_) {
      entry.stratum.steady = entry.steady.tally();
      entry.stratum.whole = entry.whole.tally();
      gpu_.strata.push_back(entry.stratum);
    }
    return std::move(gpu_);
  }

 private:
  struct Entry {
    Stratum stratum;
    Sums steady;
    Sums whole;
  };
  using WorkKey = std::array<Index, 3>;  // Label, place and detail.
  struct WorkHash {
    size_t operator()(const WorkKey& key) const {
      return (key[0] * 0x9E3779B97F4A7C15 + key[1] * 0xC2B2AE3D27D4EB4F + key[2] * 0x165667B19E3779F9U) >> 24;
    }
  };

  bool is_steady(int64_t launch_time) const {
    return launch_time >= launched_.begin && launch_time < launched_.end;
  }
  static int64_t within(const Stretch& stretch, Interval window) {
    return Interval{std::max(stretch.begin, window.begin), std::min(stretch.end, window.end)}.length();
  }

  void add(Index entry, double duration, int64_t launch_time) {
    entries_[entry].whole.add(duration);
    if (is_steady(launch_time)) entries_[entry].steady.add(duration);
  }

  // Ranges are named by the user, at run time, and summaries are made to be shared.
  Index entry_for(Part part, const std::string& name, Index place, const Geometry& geometry = {}) {
    const Id name_id = texts_.intern(part >= Part::range ? mask_secrets(name) : name);
    auto [place_text, is_new_place] = text_of_place_.try_emplace(place);
    if (is_new_place) place_text.value() = texts_.intern(mask_secrets(places_.text(place, gpu_.step_name)));
    const auto [found, is_new] =
        entry_of_key_.try_emplace({part, name_id, place_text->second, geometry}, entries_.size());
    if (is_new) entries_.push_back({{part, name_id, place_text->second, geometry}});
    return found->second;
  }

  Index entry_for(Part part) {
    Index& entry = entry_of_part_[static_cast<size_t>(part)];
    return entry != kNone ? entry : entry = entry_for(part, "", 0);
  }

  Index entry_for_label(Index id) {
    Index& entry = entry_of_label_[id];
    if (entry != kNone) return entry;
    const Label& label = timeline_.labels[id];
    const bool waits = label.role == Role::wait || label.role == Role::blocking_copy;
    const Part part = label.kind == hind::OPERATOR                            ? Part::op
                      : label.kind == hind::RANGE || label.kind == hind::SPAN ? Part::range
                      : waits                                                 ? Part::wait
                                                                              : Part::call;
    return entry = entry_for(part, label.name, 0);
  }

  Index entry_for(const Work& work) {
    const Index place = places_.of_scope(timeline_.scope_of(work));
    const WorkKey key{work.label, place, work.detail};
    if (const auto found = entry_of_work_key_.find(key); found != entry_of_work_key_.end())
      return found->second;
    const Label& label = timeline_.labels[work.label];
    const Detail& detail = timeline_.details[work.detail];
    const size_t known = entries_.size();
    const Index entry = entry_for(part_of_work(label), label.name, place,
                                  geometry_of(detail, geometries_[work.label] >= kMostGeometries));
    if (entries_.size() > known) {
      ++geometries_[work.label];
      entries_[entry].stratum.resources = resources_of(detail.launch, limits_);
    }
    return entry_of_work_key_[key] = entry;
  }

  Index entry_for(const Stretch& stretch) {
    switch (stretch.cause) {
      case Cause::compute:
      case Cause::communication:
      case Cause::copy:
        return entry_of_work_[stretch.event - lane_.first_work];
      case Cause::queued:
      case Cause::stream_wait:
        return entry_for(Part::latency);
      case Cause::unknown:
        return entry_for(Part::idle);
      case Cause::loading:
        return entry_for(Part::loading);
      case Cause::profiler:
        return entry_for(Part::profiler);
      case Cause::input:
        return entry_for(Part::input);
      case Cause::host:
      case Cause::after_wait: {
        const Index place =
            stretch.event == kNone ? 0 : places_.of_scope(timeline_.calls[stretch.event].scope);
        Index& entry = host_code_at_[place];
        return entry != kNone ? entry : entry = entry_for(Part::host_code, "", place);
      }
      default:
        return entry_for_label(timeline_.calls[stretch.event].label);
    }
  }

  void add_work() {
    entry_of_work_.reserve(lane_.end_work - lane_.first_work);
    for (const Work& work : timeline_.work_of(lane_))
      add(entry_of_work_.emplace_back(entry_for(work)), work.length(), timeline_.launch_time(work));
  }

  void add_calls() {
    for (const Call& call : timeline_.calls) {
      if (counted_[call.track]) add(entry_for_label(call.label), call.length(), call.start);
    }
  }

  void add_scopes() {
    if (timeline_.scopes.empty()) return;
    std::vector<double> gpu_time(timeline_.scopes.size());
    for (const Work& work : timeline_.work_of(lane_)) {
      if (const Index scope = timeline_.scope_of(work); scope != kNone) gpu_time[scope] += work.length();
    }
    std::vector<Index> gpu_range_of_label(timeline_.labels.size(), kNone);
    for (size_t at = timeline_.scopes.size(); at-- > 0;) {
      const Scope& scope = timeline_.scopes[at];
      if (counted_[timeline_.track_of(scope)]) add(entry_for_label(scope.label), scope.length(), scope.start);
      if (gpu_time[at] == 0) continue;
      if (scope.parent != kNone) gpu_time[scope.parent] += gpu_time[at];
      if (timeline_.kind(scope) == hind::OPERATOR) continue;
      Index& entry = gpu_range_of_label[scope.label];
      if (entry == kNone) entry = entry_for(Part::gpu_range, timeline_.name(scope), 0);
      add(entry, gpu_time[at], scope.start);
    }
  }

  // All of the host's time outside calls, whether or not the GPU waited for it.
  void add_host_time() {
    HostView(timeline_, lane_).explain(lane_.extent, [&](const Stretch& stretch) {
      if (stretch.cause < Cause::loading) return;
      Entry& entry = entries_[entry_for(stretch)];
      entry.whole.total += stretch.length();
      entry.steady.total += within(stretch, launched_);
    });
  }

  void add_critical_path() {
    walk_critical_path(timeline_, lane_, [&](const Stretch& stretch) {
      Entry& entry = entries_[entry_for(stretch)];
      entry.whole.exposed += stretch.length();
      entry.steady.exposed += within(stretch, timed_);
      if (entry.stratum.part == Part::loading) cold_loading_ += within(stretch, {INT64_MIN, timed_.begin});
    });
  }

  void add_kernel_time() {
    double total = 0;
    for (Entry& entry : entries_) {
      if (is_kernel(entry.stratum.part)) total += entry.whole.exposed = entry.whole.total;
    }
    gpu_.whole_time = rounded(total);
  }

  void describe_steps() {
    gpu_.warm_up_steps = steps_.first_steady;
    gpu_.steady_steps = steps_.size() - steps_.first_steady;
    gpu_.steady_time = timed_.length();
    gpu_.step_error = rounded(error_of_mean(steps_, pattern_.cycle));
    gpu_.last_step_cut = pattern_.last_was_cut;
    const double warm_share = 1.0 * gpu_.warm_up_steps / gpu_.steady_steps;
    const double cold = Interval{lane_.extent.begin, steps_.bounds[pattern_.warm_up]}.length() -
                        1.0 * pattern_.warm_up * gpu_.steady_time / gpu_.steady_steps;
    gpu_.cold_time = rounded(std::max(cold, 0.0));
    const Index loading = entry_of_part_[static_cast<size_t>(Part::loading)];
    if (loading != kNone) cold_loading_ -= warm_share * entries_[loading].steady.exposed;
    gpu_.cold_loading = std::clamp<int64_t>(rounded(cold_loading_), 0, gpu_.cold_time);
  }

  // The steady step with the median number of launches.
  Interval typical_step() const {
    if (steps_.size() == 0) return {INT64_MIN, INT64_MAX};
    const std::vector<int64_t>& bounds = steps_.launch_bounds;
    std::vector<size_t> launches(bounds.size() + 1);
    size_t next = 0;
    for (const Work& work : timeline_.work_of(lane_)) {
      const int64_t time = timeline_.launch_time(work);
      ++launches[next = partition_near(next, bounds.size(), [&](size_t at) { return bounds[at] <= time; })];
    }
    std::vector<size_t> order(gpu_.steady_steps);
    std::iota(order.begin(), order.end(), steps_.first_steady);
    const auto middle = order.begin() + order.size() / 2;
    std::ranges::nth_element(order, middle, {},
                             [&](size_t step) { return std::pair(launches[step + 1], step); });
    return {bounds[*middle], bounds[*middle + 1]};
  }

  void add_sequence() {
    const Interval step = typical_step();
    for (const Index at : timeline_.launch_order_of(lane_)) {
      const int64_t time = timeline_.launch_time(timeline_.work[at]);
      if (time >= step.end || gpu_.sequence.size() == kLongestSequence) break;
      const Index entry = entry_of_work_[at - lane_.first_work];
      if (time >= step.begin && is_kernel(entries_[entry].stratum.part)) gpu_.sequence.push_back(entry);
    }
  }

  const Timeline& timeline_;
  const Lane& lane_;
  const Places& places_;
  std::vector<bool> counted_;
  TextPool& texts_;
  std::optional<GpuLimits> limits_;
  Steps steps_;
  StepPattern pattern_;
  Interval launched_;  // The steady steps, as the host and as the GPU lived them.
  Interval timed_;
  double cold_loading_ = 0;
  Gpu gpu_;

  std::vector<Entry> entries_;
  std::map<std::tuple<Part, Id, Id, Geometry>, Index> entry_of_key_;
  tsl::robin_map<WorkKey, Index, WorkHash> entry_of_work_key_;
  tsl::robin_map<Index, Id> text_of_place_;
  std::vector<uint32_t> geometries_;  // By label.
  std::vector<Index> entry_of_work_;
  std::vector<Index> entry_of_label_;
  std::vector<Index> host_code_at_;
  std::array<Index, kPartCount> entry_of_part_{};
};

}  // namespace

void tally_lanes(const Timeline& timeline, Recording& recording) {
  const Places places(timeline);
  // Each thread is counted by the first lane that it feeds, or else by the first of all.
  std::vector<std::vector<bool>> counted(timeline.lanes.size(), std::vector<bool>(timeline.tracks.size()));
  for (size_t track = 0; track < timeline.tracks.size(); ++track) {
    const auto fed = std::ranges::find_if(timeline.lanes, [&](const Lane& it) { return it.fed_by[track]; });
    counted[fed == timeline.lanes.end() ? 0 : fed - timeline.lanes.begin()][track] = true;
  }
  TextPool texts;
  for (size_t at = 0; at < timeline.lanes.size(); ++at) {
    if (!timeline.lanes[at].extent.known()) continue;
    recording.gpus.push_back(
        LaneTally(timeline, timeline.lanes[at], places, std::move(counted[at]), texts).finish());
    recording.gpus.back().step_name = mask_secrets(recording.gpus.back().step_name);
  }
  for (Id id = 0; id < texts.size(); ++id) recording.texts.emplace_back(texts[id]);
}

}  // namespace hindsight::diff
