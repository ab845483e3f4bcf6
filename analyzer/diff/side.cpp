#include "analyzer/diff/side.h"

#include <fmt/format.h>

#include <set>

#include "analyzer/stats.h"

namespace hindsight {

Side Side::read(std::string label, const Reader& reader) {
  SummarySink kernels(stats_table("kernels").kinds, {.by_shape = true});
  SummarySink copies(stats_table("copies").kinds, {.by_shape = true});
  SummarySink api(stats_table("api").kinds, {});
  SummarySink ranges(stats_table("ranges").kinds, {.by_stem = true});
  SummarySink operators(stats_table("operators").kinds, {});
  return {std::move(label),  analyse(reader, {&kernels, &copies, &api, &ranges, &operators}),
          kernels.finish(),  copies.finish(),
          api.finish(),      ranges.finish(),
          operators.finish()};
}

double Side::mean_per_gpu(int64_t GpuActivity::*time) const {
  double sum = 0;
  for (const GpuActivity& gpu : analysis.gpus) sum += gpu.*time;
  return analysis.gpus.empty() ? 0 : sum / analysis.gpus.size();
}

std::vector<int64_t> Side::run_lengths() const {
  std::vector<int64_t> lengths;
  lengths.reserve(analysis.runs.size());
  for (const auto& run : analysis.runs) lengths.push_back(activity_length(analysis.origins, run));
  return lengths;
}

int64_t Side::mean_length() const {
  __int128 total = 0;
  for (const int64_t length : run_lengths()) total += length;
  return static_cast<int64_t>(total / analysis.runs.size());
}

std::map<std::string, std::string> Side::circumstances() const {
  std::map<std::string, std::set<std::string>> values;
  for (const Origin& origin : analysis.origins) {
    const hind::Run& run = origin.facts.run();
    if (!run.host().empty()) values["host"].insert(run.host());
    if (!run.command().empty()) values["command"].insert(command_text(run));
    if (!run.recorder().empty()) values["recorder"].insert(run.recorder());
    if (run.has_world_size()) values["world_size"].insert(std::to_string(run.world_size()));
  }
  std::map<std::string, std::string> environment = analysis.environment();
  for (const auto& [key, distinct] : values)
    environment[key] = fmt::format("{}", fmt::join(distinct, kValueSeparator));
  return environment;
}

}  // namespace hindsight
