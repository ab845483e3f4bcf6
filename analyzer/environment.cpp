#include "analyzer/environment.h"

#include <array>

namespace hindsight {

Record environment_record(const std::map<std::string, std::string>& environment) {
  static const std::array kLeading{
      Heading{"gpu", "GPU"},
      Heading{"driver_version", "Driver"},
      Heading{"cuda_driver_version", "Driver's CUDA", Unit::cuda_version},
      Heading{"cuda_runtime_version", "CUDA runtime", Unit::cuda_version},
      Heading{"os", "OS"},
      Heading{"kernel", "Kernel"},
      Heading{"cpu", "CPU"},
      Heading{"cpu_cores", "CPU cores"},
  };
  Record record{"environment", "Machine"};
  std::map<std::string, std::string> rest = environment;
  for (const Heading& heading : kLeading) {
    if (auto entry = rest.extract(heading.key)) record.entries.emplace_back(heading, entry.mapped());
  }
  for (const auto& [key, value] : rest)
    record.entries.push_back({{key, key, Unit::text, Importance::low}, value});
  return record;
}

}  // namespace hindsight
