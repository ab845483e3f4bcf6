#include "analyzer/diff/diff.h"

#include <cmath>

#include "analyzer/diff/side.h"
#include "analyzer/diff/verdict.h"

namespace hindsight {
namespace {

using Environment = std::map<std::string, std::string>;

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

std::vector<Diff::Cause> attribute(const Side& before, const Side& after, const Diff& diff) {
  const auto change_in = [&](int64_t GpuActivity::*time) {
    return after.mean_per_gpu(time) - before.mean_per_gpu(time);
  };
  using Gpu = GpuActivity;
  Effects kernels;
  for (const Change& change : diff.kernels) kernels += change.effects;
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

Diff::Side headline_of(const Side& side) { return {std::ssize(side.analysis.runs), side.mean_length()}; }

void list_runs(const Side& side, std::vector<Diff::Run>& runs) {
  const std::vector<int64_t> lengths = side.run_lengths();
  for (size_t at = 0; at < lengths.size(); ++at) {
    const std::vector<size_t>& origins = side.analysis.runs[at];
    runs.push_back(
        {side.label, side.analysis.origins[origins.front()].file, std::ssize(origins), lengths[at]});
  }
}

}  // namespace

Diff make_diff(const Reader& read_before, const Reader& read_after, double noise_floor) {
  const Side before = Side::read("before", read_before);
  const Side after = Side::read("after", read_after);
  const auto changes = [&](Summary Side::*summary) {
    return compare({before.*summary, before.per_run()}, {after.*summary, after.per_run()}, noise_floor);
  };
  Diff diff{.before = headline_of(before),
            .after = headline_of(after),
            .gpus_per_run = (before.gpus_per_run() + after.gpus_per_run()) / 2,
            .noise_floor = noise_floor,
            .environment = environment_changes(before.circumstances(), after.circumstances()),
            .kernels = changes(&Side::kernels),
            .copies = changes(&Side::copies),
            .api = changes(&Side::api),
            .ranges = changes(&Side::ranges),
            .operators = changes(&Side::operators)};
  list_runs(before, diff.runs);
  list_runs(after, diff.runs);
  diff.causes = attribute(before, after, diff);
  judge(before, after, diff);
  return diff;
}

}  // namespace hindsight
