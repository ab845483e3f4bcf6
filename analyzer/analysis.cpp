#include "analyzer/analysis.h"

#include <fmt/format.h>

#include <set>

namespace hindsight {

bool Analysis::complete() const { return std::ranges::all_of(origins, &Origin::complete); }

std::map<std::string, std::string> Analysis::environment() const {
  std::map<std::string, std::set<std::string>> values;
  for (const Origin& origin : origins) {
    for (const hind::Setting& setting : origin.facts.environment())
      values[setting.key()].insert(setting.value());
  }
  for (const GpuActivity& gpu : gpus) {
    if (!gpu.device.name().empty()) values["gpu"].insert(gpu.device.name());
    if (gpu.device.has_ordinal()) continue;
    // ROCm traces number devices differently in events and in properties, so any of them may be the one.
    for (const hind::Device& device : origins[gpu.origin].facts.device()) {
      if (!device.name().empty()) values["gpu"].insert(device.name());
    }
  }
  std::map<std::string, std::string> joined;
  for (const auto& [key, distinct] : values)
    joined[key] = fmt::format("{}", fmt::join(distinct, kValueSeparator));
  return joined;
}

std::string Analysis::where(const Origin& origin) const {
  if (origins.size() == 1) return "";
  const hind::Run& run = origin.facts.run();
  return run.has_rank() ? fmt::format("{} (rank {}): ", origin.file, run.rank()) : origin.file + ": ";
}

Analysis analyse(const Reader& read, std::vector<Sink*> others) {
  OriginSink origins(OriginSink::Depth::survey_events);
  GpuActivitySink gpus;
  FailedCallSink failed_calls;
  others.insert(others.end(), {&gpus, &failed_calls});
  Analysis analysis{.origins = read(origins, std::move(others))};
  analysis.runs = group_into_runs(analysis.origins);
  analysis.gpus = gpus.finish(analysis.origins);
  analysis.failed_calls = failed_calls.finish();
  return analysis;
}

}  // namespace hindsight
