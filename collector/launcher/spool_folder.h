#pragma once

#include <filesystem>
#include <list>
#include <set>

#include "collector/launcher/process_decoder.h"

namespace hindsight::launcher {

// A private temporary folder, and the processes that put their spools in it.
class SpoolFolder {
 public:
  explicit SpoolFolder(Timeline& timeline);
  SpoolFolder(const SpoolFolder&) = delete;
  ~SpoolFolder();

  const std::filesystem::path& path() const { return path_; }
  const GpuOutcome& gpu_outcome() const { return gpu_; }

  // Reads what is new, and retires the processes that have ended. False if there were no records.
  bool drain();
  bool in_use() const;
  void tick();
  void finish();

 private:
  void discover();
  void report_unrecorded(const std::filesystem::path& file, const std::string& cause);
  bool has_ended(const ProcessDecoder& process) const;

  Timeline& timeline_;
  std::filesystem::path path_;
  GpuOutcome gpu_;
  std::list<ProcessDecoder> processes_;
  std::set<std::string> open_files_;
  std::unordered_map<int64_t, int64_t> programs_of_pid_;
};

}  // namespace hindsight::launcher
