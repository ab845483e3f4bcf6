#include "analyzer/diff/diff.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analyzer/stats.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

using Environment = std::map<std::string, std::string>;

struct Side {
  std::string label;
  Analysis analysis;
  Summary kernels;
  Summary copies;
  Summary api;
  Summary ranges;

  double per_run() const { return 1.0 / analysis.runs.size(); }
  double gpus_per_run() const { return 1.0 * analysis.gpus.size() / analysis.runs.size(); }

  double mean_per_gpu(int64_t GpuActivity::*time) const {
    double sum = 0;
    for (const GpuActivity& gpu : analysis.gpus) sum += gpu.*time;
    return analysis.gpus.empty() ? 0 : sum / analysis.gpus.size();
  }

  Diff::Side headline() const {
    __int128 total = 0;
    for (const auto& run : analysis.runs) total += activity_length(analysis.origins, run);
    const auto runs = static_cast<int64_t>(analysis.runs.size());
    return {runs, static_cast<int64_t>(total / runs)};
  }
};

Side read_side(std::string label, const Reader& read) {
  SummarySink kernels(stats_table("kernels").kinds, {.by_shape = true});
  SummarySink copies(stats_table("copies").kinds, {.by_shape = true});
  SummarySink api(stats_table("api").kinds, {});
  SummarySink ranges(stats_table("ranges").kinds, {.by_stem = true});
  return {std::move(label), analyse(read, {&kernels, &copies, &api, &ranges}),
          kernels.finish(), copies.finish(),
          api.finish(),     ranges.finish()};
}

// The machine and software, and also what was run and by which recorder.
Environment circumstances(const Analysis& analysis) {
  std::map<std::string, std::set<std::string>> values;
  for (const Origin& origin : analysis.origins) {
    const hind::Run& run = origin.facts.run();
    if (!run.host().empty()) values["host"].insert(run.host());
    if (!run.command().empty()) values["command"].insert(command_text(run));
    if (!run.recorder().empty()) values["recorder"].insert(run.recorder());
    if (run.has_world_size()) values["world_size"].insert(std::to_string(run.world_size()));
  }
  Environment environment = analysis.environment();
  for (const auto& [key, distinct] : values) environment[key] = fmt::format("{}", fmt::join(distinct, " | "));
  return environment;
}

std::vector<Diff::Setting> environment_changes(const Environment& before, const Environment& after) {
  std::map<std::string, Diff::Setting> settings;
  for (const auto& [key, value] : before) settings[key].before = value;
  for (const auto& [key, value] : after) settings[key].after = value;
  std::vector<Diff::Setting> changes;
  for (const auto& [key, setting] : settings) {
    if (setting.before != setting.after) changes.push_back({key, setting.before, setting.after});
  }
  std::ranges::stable_sort(changes, std::greater(), [](const Diff::Setting& it) {
    return std::pair(it.before && it.after, it.key == "driver_version" || it.key == "gpu");
  });
  return changes;
}

std::vector<std::string> obstacles(const Side& before, const Side& after, const Diff& diff) {
  std::vector<std::string> reasons;
  for (const Side* side : {&before, &after}) {
    const std::vector<Origin>& origins = side->analysis.origins;
    if (const auto failed = std::ranges::find_if(origins, &Origin::ended_abnormally);
        failed != origins.end()) {
      reasons.push_back(fmt::format("The {} side did not end well: {} {}.", side->label, failed->file,
                                    ending_text(failed->facts.ending())));
    }
    if (const auto lossy =
            std::ranges::find_if(origins, [](const Origin& it) { return !it.facts.gap().empty(); });
        lossy != origins.end()) {
      reasons.push_back(fmt::format("The {} side lacks data: {}: {}", side->label, lossy->file,
                                    lossy->facts.gap(0).text()));
    }
    if (side->headline().length == 0)
      reasons.push_back(fmt::format("The {} side has no timed activity.", side->label));
  }
  for (const Diff::Setting& setting : diff.environment) {
    if (!setting.before || !setting.after) continue;
    if (setting.key == "gpu")
      reasons.push_back(fmt::format("The GPUs differ: {} against {}.", *setting.before, *setting.after));
    if (setting.key == "world_size")
      reasons.push_back(fmt::format("The jobs have {} and {} ranks.", *setting.before, *setting.after));
  }
  if (before.gpus_per_run() != after.gpus_per_run()) {
    reasons.push_back(fmt::format("The runs used different numbers of GPUs: {} against {}.",
                                  count_text(before.gpus_per_run()), count_text(after.gpus_per_run())));
  }
  return reasons;
}

Effects sum_of(const std::vector<Change>& changes) {
  Effects sum;
  for (const Change& change : changes) sum += change.effects;
  return sum;
}

// A recording that holds fewer repetitions is shorter without being faster.
std::optional<std::string> unequal_work(const Diff& diff) {
  const bool by_kernels = !diff.kernels.empty();
  const std::vector<Change>& changes = by_kernels ? diff.kernels : diff.ranges;
  double before = 0;
  double after = 0;
  for (const Change& change : changes) {
    if (change.before) before += change.before->count * change.before->mean;
    if (change.after) after += change.after->count * change.after->mean;
  }
  const double effect = sum_of(changes).count;
  if (std::abs(effect) <= diff.noise_floor * (before + after) / 2) return std::nullopt;
  return fmt::format(
      "The runs did different amounts of work: the same {} ran {} often, which accounts for {} of their "
      "time.",
      by_kernels ? "kernels" : "ranges", effect > 0 ? "more" : "less", duration_text(std::abs(effect)));
}

std::vector<Diff::Cause> attribute(const Side& before, const Side& after, const Diff& diff) {
  const auto change_in = [&](int64_t GpuActivity::*time) {
    return after.mean_per_gpu(time) - before.mean_per_gpu(time);
  };
  using Gpu = GpuActivity;
  const Effects kernels = sum_of(diff.kernels);
  const double per_gpu = 1 / std::max(diff.gpus_per_run, 1.0);
  const double work = change_in(&Gpu::kernels) + change_in(&Gpu::copies) + change_in(&Gpu::memsets);

  std::vector<Diff::Cause> causes;
  __int128 rest = diff.after.length - diff.before.length;
  const auto add = [&](const char* id, double delta, const char* if_longer, const char* if_shorter) {
    const auto rounded = std::llround(std::clamp(delta, -9e18, 9e18));
    if (rounded != 0) causes.push_back({id, rounded > 0 ? if_longer : if_shorter, rounded});
    rest -= rounded;
  };
  add("kernel-speed", kernels.speed * per_gpu, "the same kernels take longer",
      "the same kernels take less time");
  add("launch-count", kernels.count * per_gpu, "more launches of the same kernels",
      "fewer launches of the same kernels");
  add("launch-shape", kernels.shape * per_gpu, "kernels launched in other shapes",
      "kernels launched in other shapes");
  add("kernels-added", kernels.added * per_gpu, "kernels that only the after side runs", "");
  add("kernels-removed", kernels.removed * per_gpu, "", "kernels that only the before side runs");
  add("copies", change_in(&Gpu::copies), "more time in copies", "less time in copies");
  add("memsets", change_in(&Gpu::memsets), "more time in memsets", "less time in memsets");
  add("graphs", change_in(&Gpu::graphs), "more time in graphs", "less time in graphs");
  add("overlap", change_in(&Gpu::busy) - work, "less GPU work overlaps", "more GPU work overlaps");
  if (rest != 0) {
    const bool uses_gpu = !before.analysis.gpus.empty() || !after.analysis.gpus.empty();
    const std::string amount = rest > 0 ? "more time " : "less time ";
    causes.push_back({uses_gpu ? "gpu-idle" : "host",
                      amount + (uses_gpu ? "with the GPU idle" : "on the host"), static_cast<int64_t>(rest)});
  }
  std::ranges::stable_sort(causes, std::greater(),
                           [](const Diff::Cause& cause) { return std::abs(1.0 * cause.delta); });
  return causes;
}

void judge(const Side& before, const Side& after, Diff& diff) {
  if (diff.before.length > 0 && diff.after.length > 0) {
    diff.ratio = Ratio::estimate(1.0 * diff.after.length / diff.before.length, diff.noise_floor);
  }
  diff.reasons = obstacles(before, after, diff);
  if (!diff.reasons.empty()) {
    diff.verdict = Verdict::not_comparable;
  } else if (const std::optional<std::string> reason = unequal_work(diff)) {
    diff.verdict = Verdict::inconclusive;
    diff.reasons.push_back(*reason);
  } else {
    diff.verdict = diff.ratio->verdict(diff.noise_floor);
  }

  for (const Side* side : {&before, &after}) {
    const auto is_simulated = [](const Origin& origin) {
      return std::ranges::any_of(origin.facts.note(),
                                 [](const hind::Note& note) { return note.id() == "simulated"; });
    };
    if (std::ranges::any_of(side->analysis.origins, is_simulated))
      diff.reasons.push_back("The " + side->label + " side is simulated data.");
  }
}

}  // namespace

Diff make_diff(const Reader& read_before, const Reader& read_after, double noise_floor) {
  const Side before = read_side("before", read_before);
  const Side after = read_side("after", read_after);
  const auto changes = [&](Summary Side::*summary) {
    return compare({before.*summary, before.per_run()}, {after.*summary, after.per_run()}, noise_floor);
  };
  Diff diff{.before = before.headline(),
            .after = after.headline(),
            .gpus_per_run = (before.gpus_per_run() + after.gpus_per_run()) / 2,
            .noise_floor = noise_floor,
            .environment = environment_changes(circumstances(before.analysis), circumstances(after.analysis)),
            .kernels = changes(&Side::kernels),
            .copies = changes(&Side::copies),
            .api = changes(&Side::api),
            .ranges = changes(&Side::ranges)};
  diff.causes = attribute(before, after, diff);
  judge(before, after, diff);
  return diff;
}

}  // namespace hindsight
