#pragma once

#include <map>
#include <set>
#include <string>

#include "formats/capture.pb.h"

namespace hindsight::launcher {

// Describes the CUDA libraries that a run's processes load. It reads files and loads none of them.
class CudaLibraries {
 public:
  // Sets `library.NAME` to every version of it that has been seen.
  void add(const std::string& loaded_as, const std::string& real_path, hind::Facts& facts);

  // Sets `cupti_hash`.
  void add_cupti(const std::string& path, hind::Facts& facts);

 private:
  std::set<std::string> seen_paths_;
  std::map<std::string, std::set<std::string>> versions_;  // By setting.
};

}  // namespace hindsight::launcher
