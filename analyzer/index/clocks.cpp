// Puts origins, and logs with clocks of their own, on the timeline's clock.

#include <fmt/format.h>

#include "analyzer/index/layout.h"
#include "analyzer/logs/run_clock.h"
#include "analyzer/telemetry_logs.h"
#include "analyzer/units.h"
#include "formats/totals.h"

namespace hindsight::index {
namespace {

// The silence at the end of a hung run is part of it.
Interval with_unfinished_work(const Origin& origin) {
  if (!origin.activity.known() || std::ranges::max(origin.unfinished) == 0) return origin.activity;
  return {origin.activity.begin, moved(std::max(origin.activity.end, origin.end_of_recording()), 0)};
}

Interval shifted(Interval time, int64_t by) {
  return time.known() ? Interval{moved(time.begin, by), moved(time.end, by)} : time;
}

int64_t negated(int64_t time) { return -moved(time, 0); }

class Clocks {
 public:
  explicit Clocks(Layout& layout) : layout_(layout), origins_(layout.origins) {
    for (size_t at = 0; at < origins_.size(); ++at) {
      if (!origins_[at].is_logs() && origins_[at].extent.known()) recordings_.push_back(at);
    }
  }

  void place_all() {
    layout_.shifts.resize(origins_.size());
    if (!place_recordings_by_unix_time()) place_recordings_by_run();
    if (recordings_.empty()) start_at_first_dated_line();
    for (size_t at = 0; at < origins_.size(); ++at) {
      const Origin& origin = origins_[at];
      if (origin.is_logs() && origin.extent.known()) {
        layout_.shifts[at] = layout_.unix_zero && is_tied(at) ? moved(time_zero(at), -*layout_.unix_zero)
                                                              : negated(origin.zero());
        if (is_telemetry_log(origin) && !recordings_.empty() && !(layout_.unix_zero && is_tied(at)))
          remark("No dates tie the telemetry log to the run, so both are drawn from 0.");
      }
      layout_.activity.cover(shifted(with_unfinished_work(origin), layout_.shifts[at]));
      if (!origin.has_timeline())
        remark("A counter report has no start times, so its kernels are laid end to end.");
      if (origin.setting("content") == kTotalsContent)
        remark("A summary has totals and no events, so it is not drawn.");
      add_losses(at);
    }
    int64_t untimed = 0;
    for (size_t at = 0; at < layout_.bands.size(); ++at) {
      const Band& band = layout_.store.bands[at];
      PlacedBand& placed = layout_.bands[at];
      if (band.key.group == Group::untimed_log) untimed += band.events;
      placed.shift =
          placed.lanes ? shift_of(band.key, placed.lanes->extent) : layout_.shifts[band.key.origin];
      if (placed.lanes) layout_.extent.cover(shifted(placed.lanes->extent, placed.shift));
    }
    if (untimed > 0) remark(fmt::format("Not drawn: {} with no time.", counted(untimed, "log line")));
    if (!layout_.activity.known()) layout_.activity = layout_.extent;
  }

 private:
  bool is_tied(size_t origin) const { return origins_[origin].facts.run().has_time_zero_ns(); }
  int64_t time_zero(size_t origin) const { return moved(origins_[origin].facts.run().time_zero_ns(), 0); }

  void remark(std::string text) {
    if (std::ranges::find(layout_.remarks, text) == layout_.remarks.end())
      layout_.remarks.push_back(std::move(text));
  }

  // Recordings that were made far apart would be specks on one clock.
  bool place_recordings_by_unix_time() {
    constexpr double kMostSpread = 4;
    if (recordings_.empty() || !std::ranges::all_of(recordings_, [&](size_t at) { return is_tied(at); }))
      return false;
    Interval all;
    double lengths = 0;
    for (const size_t at : recordings_) {
      const Interval time = shifted({origins_[at].zero(), origins_[at].extent.end}, time_zero(at));
      all.cover(time);
      lengths += static_cast<double>(time.length());
    }
    if (!all.known() ||
        (static_cast<double>(all.length()) > kMostSpread * lengths && group_into_runs(origins_).size() > 1))
      return false;
    layout_.unix_zero = all.begin;
    for (const size_t at : recordings_) layout_.shifts[at] = moved(time_zero(at), -all.begin);
    return true;
  }

  void place_recordings_by_run() {
    const std::vector<Interval> starts = windows_after_start(origins_, {0, 0});
    for (const size_t at : recordings_) layout_.shifts[at] = negated(starts[at].begin);
    if (recordings_.size() < 2) return;
    remark(std::ranges::all_of(recordings_, [&](size_t at) { return is_tied(at); })
               ? "These runs were recorded far apart, so each is drawn from 0."
               : "Not every recording says when it began, so they are drawn as if they began together.");
  }

  void start_at_first_dated_line() {
    for (size_t at = 0; at < layout_.bands.size(); ++at) {
      const auto& lanes = layout_.bands[at].lanes;
      if (lanes && layout_.store.bands[at].key.track.clock == hind::REALTIME)
        layout_.unix_zero = std::min(layout_.unix_zero.value_or(kLatest), lanes->extent.begin);
    }
  }

  std::optional<int64_t> shift_of_uptime(size_t origin) const {
    const std::optional<int64_t> boot = logs::RunClock(origins_[origin]).from_uptime(0);
    return boot ? std::optional(moved(*boot, layout_.shifts[origin])) : std::nullopt;
  }

  int64_t shift_of(const BandKey& key, Interval extent) {
    const auto origin = static_cast<size_t>(key.origin);
    if (key.track.clock <= hind::ORIGIN_CLOCK) return layout_.shifts[origin];
    if (key.track.clock == hind::REALTIME) {
      if (layout_.unix_zero) return -*layout_.unix_zero;
      if (is_tied(origin)) return moved(layout_.shifts[origin], -time_zero(origin));
    } else {
      if (const auto shift = shift_of_uptime(origin)) return *shift;
      if (const auto shift = recordings_.size() == 1 ? shift_of_uptime(recordings_[0]) : std::nullopt) {
        remark(std::string(logs::kSameBootAssumed));
        return *shift;
      }
      if (recordings_.empty() && !layout_.unix_zero) {
        remark("Times are uptimes.");
        return 0;
      }
    }
    remark("Some log lines are on a clock that nothing ties to the rest, so they are drawn from 0.");
    Interval all = extent;
    for (size_t at = 0; at < layout_.bands.size() && key.group <= Group::log; ++at) {
      const BandKey& other = layout_.store.bands[at].key;
      if (other.origin == key.origin && other.track.clock == key.track.clock && layout_.bands[at].lanes)
        all.cover(layout_.bands[at].lanes->extent);
    }
    return negated(all.begin);
  }

  void add_losses(size_t at) {
    for (const hind::Gap& gap : origins_[at].facts.gap()) {
      Interval time;
      if (gap.has_start_ns())
        time = {gap.start_ns(),
                gap.has_end_ns() ? gap.end_ns() : std::max(gap.start_ns(), origins_[at].extent.end)};
      time = shifted(time, layout_.shifts[at]);
      if (time.known()) layout_.extent.cover(time);
      layout_.losses.push_back({static_cast<uint32_t>(at), time, gap.text()});
    }
  }

  Layout& layout_;
  const std::vector<Origin>& origins_;
  std::vector<size_t> recordings_;
};

}  // namespace

void put_on_one_clock(Layout& layout) { Clocks(layout).place_all(); }

Interval Index::activity_of(uint32_t origin) const {
  return origin < layout_->origins.size()
             ? shifted(layout_->origins[origin].activity, layout_->shifts[origin])
             : Interval();
}

int64_t Index::from_origin_clock(uint32_t origin, int64_t time) const {
  return origin < layout_->shifts.size() ? moved(time, layout_->shifts[origin]) : time;
}

int64_t Index::from_time_into_run(uint32_t origin, int64_t time) const {
  if (origin >= layout_->origins.size() || !layout_->origins[origin].extent.known()) return time;
  return moved(time, from_origin_clock(origin, layout_->origins[origin].zero()));
}

std::optional<int64_t> Index::unix_zero() const { return layout_->unix_zero; }

}  // namespace hindsight::index
