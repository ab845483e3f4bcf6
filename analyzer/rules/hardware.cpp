// Rules about the state of the GPU while it worked, from telemetry.

#include <fmt/format.h>

#include <cmath>

#include "analyzer/logs/state_rows.h"
#include "analyzer/rules/lane_rules.h"
#include "analyzer/telemetry_logs.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

struct Reason {
  uint64_t bits;
  const char* text;
  const char* advice;
};

constexpr uint64_t kPowerCap = 4;
constexpr uint64_t kThermal = 32 | 64;
constexpr uint64_t kThermalWhileCool = uint64_t{1} << 32;  // Ours, not NVML's.

// NVML's bits, the gravest first.
constexpr std::array<Reason, 6> kReasons{{
    {kThermal, "heat", "Check fans, airflow and the inlet temperature."},
    {128, "the power brake",
     "The power supply told the GPU to slow down. Check the supplies and their cables."},
    {kThermalWhileCool, "a thermal slowdown although the GPU is cool",
     "Look at the memory's temperature in `nvidia-smi -q -d TEMPERATURE`. If that is low too, suspect a "
     "sensor."},
    {8, "a hardware slowdown", "Check cooling and power, and the kernel log."},
    {kPowerCap, "the power limit",
     "That is usual under heavy load. Compare `nvidia-smi -q -d POWER` with the card's default limit."},
    {2, "a clock setting", "Someone set the clocks. `nvidia-smi -rgc` and `-rac` restore them."},
}};

// The readings that were taken with the GPU at work for most of the tenth of a second before.
std::vector<Reading> under_load(const Study& study, std::string_view counter) {
  constexpr int64_t kLookBack = 100'000'000;
  const std::span<const Work> all = study.timeline.work_of(study.lane);
  std::vector<Reading> loaded;
  size_t next = 0;
  Coverage busy;
  const auto busy_before = [&](int64_t time) {
    for (; next < all.size() && all[next].start < time; ++next) busy.add(all[next].interval());
    return busy.length - Interval{time, busy.end}.length();
  };
  int64_t previous = INT64_MIN;
  for (const Reading& reading : readings_of(study.timeline, study.lane, counter)) {
    const int64_t from = std::max(std::exchange(previous, reading.time), reading.time - kLookBack);
    const int64_t before = busy_before(from);
    if (2.0 * (busy_before(reading.time) - before) > reading.time - from) loaded.push_back(reading);
  }
  return loaded;
}

// How far a GPU's clock was held down under load.
struct Slowing {
  Slowing(const std::vector<Reading>& clocks, const std::vector<Reading>& masks,
          const std::vector<Reading>& temperatures, const Timeline& timeline)
      : samples(std::ssize(clocks)),
        best(numeric_setting(timeline, "gpu.max_sm_clock_mhz").value_or(0) * 1e6) {
    for (const Reading& clock : clocks) best = std::max(best, clock.value);
    // GPUs seldom hold their top clock, so a small drop counts only with a grave reason.
    for (const Reading& clock : clocks) {
      constexpr int64_t kSameSample = 5'000'000;
      const int64_t sampled = end_of(clock.time, kSameSample);
      auto mask = static_cast<uint64_t>(std::clamp(reading_at(masks, sampled).value_or(0), 0.0, 1e9));
      const double temperature = reading_at(temperatures, sampled).value_or(0);
      if ((mask & kThermal) != 0 && temperature > 0 && temperature <= kCoolGpu)
        mask = (mask & ~kThermal) | kThermalWhileCool;
      const Reason* reason =
          std::ranges::find_if(kReasons, [&](const Reason& it) { return (it.bits & mask) != 0; });
      const double limit = reason == kReasons.end() ? 0.5 : reason->bits > kPowerCap ? 0.97 : 0.85;
      if (clock.value >= limit * best) continue;
      if (slowed++ == 0 || clock.value < lowest.value) lowest = clock;
      shortfall += (1 - std::max(clock.value, 0.0) / best) / clocks.size();
      gravest = std::min(gravest, reason);
    }
  }

  bool grave() const { return gravest != kReasons.end() && gravest->bits > kPowerCap; }

  Finding finding(const std::string& cost, const std::string& place_of_lowest) const {
    const bool explained = gravest != kReasons.end();
    const bool usual = explained && gravest->bits == kPowerCap && lowest.value > 0.6 * best;
    return {
        "throttling",
        usual ? hind::Note::INFO : hind::Note::WARNING,
        fmt::format("The GPU's clock is held down {}, which costs up to {}",
                    explained ? std::string("by ") + gravest->text : "with no reason given", cost),
        {fmt::format("{} of {} samples under load are slow; the lowest is {:.0f} MHz of {:.0f}, {}",
                     count_text(slowed), count_text(samples), lowest.value / 1e6, best / 1e6,
                     place_of_lowest)},
        explained
            ? gravest->advice
            : "Check for locked clocks with `nvidia-smi -q -d CLOCK`, and the firmware and power settings."};
  }

  int64_t samples;
  double best;
  int64_t slowed = 0;
  double shortfall = 0;  // Of the best clock, on average.
  Reading lowest{};
  const Reason* gravest = kReasons.end();
};

using Cite = std::function<std::string(int64_t time)>;

// An idle link slows down to save power, and the link is written only when it changes, so it is judged
// at the samples under load, by its best. Gives its share of the full speed too.
std::optional<std::pair<Finding, double>> degraded_link(const std::vector<Reading>& samples,
                                                        const std::vector<Reading>& widths,
                                                        const std::vector<Reading>& generations,
                                                        const Timeline& timeline, const Cite& cite) {
  if (samples.size() < 2) return std::nullopt;
  Finding finding{"pcie-degraded", hind::Note::WARNING};
  double speed = 1;
  for (const bool is_width : {true, false}) {
    const std::optional<double> most =
        numeric_setting(timeline, is_width ? "gpu.pcie_max_width" : "gpu.pcie_max_generation");
    double best = 0;
    for (const Reading& sample : samples)
      best = std::max(best, reading_at(is_width ? widths : generations, sample.time).value_or(0));
    if (!most || best <= 0 || best >= *most) continue;
    speed *= is_width ? best / *most : std::exp2(best - *most);
    finding.evidence.push_back(
        fmt::format("The link's {} is at best {:.0f} of {:.0f} in {} under load, the first {}",
                    is_width ? "width" : "generation", best, *most, counted(std::ssize(samples), "sample"),
                    cite(samples.front().time)));
  }
  if (finding.evidence.empty()) return std::nullopt;
  finding.title = fmt::format("The PCIe link runs at {} of its speed under load", percent_text(speed));
  finding.advice =
      "Check which slot the card is in, reseat it and any riser, and look at the BIOS link settings. Some "
      "slots are wired that way.";
  return std::pair(std::move(finding), speed);
}

std::optional<Finding> full_memory(double bytes, double capacity, bool by_all, int64_t time_into_run) {
  if (bytes < 0.95 * capacity) return std::nullopt;
  return Finding{
      "memory-nearly-full",
      hind::Note::WARNING,
      fmt::format("GPU memory is {} full", percent_text(bytes / capacity)),
      {fmt::format("{} of {} {} at {}", bytes_text(bytes), bytes_text(capacity),
                   by_all ? "is in use, by all processes," : "is allocated", duration_text(time_into_run))},
      "A larger batch, or a driver or library that needs a little more, will run out. It is harmless if the "
      "program fills the GPU on purpose, as JAX and vLLM do."};
}

std::vector<Finding> findings_of(const LogView& view, const LoggedGpu& gpu, const Timeline& timeline) {
  const Origin& log = timeline.source;
  constexpr double kLeastShortfall = 0.03;
  const Cite cite = [&](int64_t time) { return duration_text(log.time_into_run(time)) + " into the log"; };
  std::vector<Finding> findings;
  const Slowing slowing(view.under_load(gpu, Logged::sm_clock), gpu[Logged::reasons],
                        gpu[Logged::temperature], timeline);
  if (slowing.slowed >= 2 && (slowing.grave() || slowing.shortfall >= kLeastShortfall))
    findings.push_back(
        slowing.finding(percent_text(slowing.shortfall) + " of its speed", cite(slowing.lowest.time)));
  const Logged link = gpu[Logged::pcie_width].empty() ? Logged::pcie_generation : Logged::pcie_width;
  if (auto degraded = degraded_link(view.under_load(gpu, link), gpu[Logged::pcie_width],
                                    gpu[Logged::pcie_generation], timeline, cite))
    findings.push_back(std::move(degraded->first));
  if (const std::optional<Reading> full = view.fullest(gpu)) {
    const auto capacity = static_cast<double>(log.device(kMissing, gpu.ordinal)->memory_bytes());
    if (auto finding = full_memory(full->value * capacity, capacity, true, log.time_into_run(full->time)))
      findings.push_back(std::move(*finding));
  }
  return findings;
}

std::string coverage_text(const TelemetryLog& log, const LogView& view, bool beside_runs) {
  std::string text = counted(std::ssize(log.gpus), "GPU");
  if (log.extent.length() > 0) text += " over " + duration_text(log.extent.length());
  if (view.tie() == LogView::Tie::by_time) text += "; only the samples from during the run were judged";
  if (view.tie() == LogView::Tie::none && beside_runs)
    text += "; it or the run has no dates, so all of it was judged";
  if (view.tie() == LogView::Tie::apart) {
    text += fmt::format("; it begins {} {} the run and does not overlap it, so it was judged on its own",
                        duration_text(std::abs(view.offset_ns())), view.offset_ns() < 0 ? "before" : "after");
  }
  if (std::ranges::none_of(view.gpus(), [&](const LoggedGpu* gpu) { return view.knows_load(*gpu); }))
    text += "; without utilisation, clocks and links cannot be judged";
  return text;
}

}  // namespace

std::optional<Finding> throttling(const Study& study, const LaneProfile&) {
  const std::vector<Reading> clocks = under_load(study, "gpu.sm_clock_hz");
  if (clocks.size() < 2) return std::nullopt;
  const Slowing slowing(clocks, readings_of(study.timeline, study.lane, "gpu.throttle_reasons_mask"),
                        readings_of(study.timeline, study.lane, "gpu.temperature_c"), study.timeline);
  const auto stake = static_cast<int64_t>(study.breakdown.compute * slowing.shortfall);
  if (slowing.slowed < 2 || (!slowing.grave() && !finding_at_stake(study, "", stake))) return std::nullopt;
  Finding finding = slowing.finding(time_and_share(study, stake),
                                    study.cite(Interval{slowing.lowest.time, slowing.lowest.time}));
  finding.stake_ns = stake;
  return finding;
}

std::optional<Finding> pcie_degraded(const Study& study, const LaneProfile&) {
  const auto readings = [&](std::string_view counter) {
    return readings_of(study.timeline, study.lane, counter);
  };
  auto degraded = degraded_link(under_load(study, "gpu.sm_clock_hz"), readings("gpu.pcie_width_lanes"),
                                readings("gpu.pcie_generation"), study.timeline, [&](int64_t time) {
                                  return study.cite(Interval{time, time});
                                });
  if (!degraded) return std::nullopt;
  int64_t exposed = 0;
  for (const BulkCopy& copy : study.bulk_copies) exposed += copy.exposed;
  degraded->first.stake_ns = static_cast<int64_t>(exposed * (1 - degraded->second));
  return std::move(degraded->first);
}

std::optional<Finding> memory_nearly_full(const Study&, const LaneProfile& lane) {
  const MemoryPeaks& memory = lane.memory;
  const std::optional<Peak>& peak = memory.used ? memory.used : memory.allocated;
  if (!peak || !memory.capacity) return std::nullopt;
  return full_memory(peak->bytes, *memory.capacity, memory.used.has_value(), peak->time);
}

void add_telemetry_findings(std::span<const TelemetryLog> logs, const std::vector<Origin>& origins,
                            std::vector<Finding>& findings) {
  constexpr size_t kMostEvidence = 8;
  std::vector<const Origin*> runs;
  for (const Origin& origin : origins) {
    if (!origin.is_logs()) runs.push_back(&origin);
  }
  std::map<std::string, Finding> by_id;
  const auto add = [&](Finding found, const std::string& where) {
    const std::vector<std::string> evidence = std::exchange(found.evidence, {});
    Finding& kept = by_id.try_emplace(found.id, found).first->second;
    if (found.severity > kept.severity) kept = std::move(found);
    for (const std::string& line : evidence) {
      if (kept.evidence.size() < kMostEvidence) kept.evidence.push_back(where + line);
    }
  };
  for (const TelemetryLog& log : logs) {
    const Timeline timeline{log.origin, origins[log.origin]};
    const Origin& origin = timeline.source;
    const LogView view(log, origin, runs);
    const std::string file = origins.size() > 1 ? origin.file + ": " : "";
    for (const LoggedGpu* gpu : view.gpus()) {
      for (Finding& found : findings_of(view, *gpu, timeline))
        add(std::move(found), fmt::format("{}GPU {}: ", file, gpu->ordinal));
    }
    add({"telemetry-log",
         hind::Note::INFO,
         "What the telemetry log covers",
         {coverage_text(log, view, !runs.empty())},
         "`hindsight stats telemetry` lists every counter."},
        file);
  }
  for (auto& [id, finding] : by_id) findings.push_back(std::move(finding));
}

}  // namespace hindsight
