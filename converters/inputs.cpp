#include "converters/inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

// Hidden entries are left out: they are version control data and unfinished outputs.
std::vector<std::string> files_below(const std::string& folder) {
  std::vector<std::string> paths;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        paths.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(folder, "cannot be listed: " + error.code().message() + ". Check its permissions.");
  }
  std::ranges::sort(paths);
  return paths;
}

// One file after another, so that small files still keep every core busy.
class ChainedSource final : public Source {
 public:
  ChainedSource(std::span<const InputFile> files, const Needs& needs, std::vector<size_t>& file_of_origin)
      : files_(files), needs_(needs), file_of_origin_(file_of_origin) {
    for (const InputFile& file : files) total_bytes_ += file.size();
  }

  std::optional<Task> next() override {
    while (index_ < files_.size()) {
      if (!current_) current_ = files_[index_].open(needs_);
      std::optional<Task> task = current_->next();
      // A file with nothing in it is still an origin.
      if (!task && origins_.empty()) task = Task{0, [](Batch&) {}};
      if (task) {
        const auto [origin, is_new] = origins_.try_emplace(task->origin, file_of_origin_.size());
        if (is_new) file_of_origin_.push_back(index_);
        return Task{origin->second,
                    [owner = current_, fill = std::move(task->fill)](Batch& batch) { fill(batch); }};
      }
      finished_bytes_ += files_[index_++].size();
      current_.reset();
      origins_.clear();
    }
    return std::nullopt;
  }

  double progress() const override {
    return (finished_bytes_ + (current_ ? current_->progress() * files_[index_].size() : 0)) / total_bytes_;
  }

 private:
  std::span<const InputFile> files_;
  Needs needs_;
  std::vector<size_t>& file_of_origin_;
  size_t index_ = 0;
  std::shared_ptr<Source> current_;
  std::map<uint32_t, uint32_t> origins_;
  double total_bytes_ = 0;
  double finished_bytes_ = 0;
};

}  // namespace

Inputs::Inputs(std::span<const std::string> paths) {
  std::set<fs::path> seen;
  const auto add = [&](const std::string& path) {
    std::error_code unresolved;
    const fs::path real = fs::canonical(path, unresolved);
    if (seen.insert(unresolved ? fs::path(path) : real).second) files_.emplace_back(path);
  };
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      add(path);
      continue;
    }
    const std::vector<std::string> found = files_below(path);
    const size_t passed_over_before = passed_over_.size();
    for (const std::string& file : found) {
      try {
        add(file);
      } catch (const ForeignFile&) {
        passed_over_.push_back(file);
      }
    }
    if (passed_over_.size() - passed_over_before == found.size()) {
      throw Error(path, "the folder holds no capture or trace that Hindsight reads. Check the path.");
    }
  }
}

void Inputs::read(std::span<Sink* const> sinks, const Progress& progress) {
  file_of_origin_.clear();
  ChainedSource source(files_, needs_of(sinks), file_of_origin_);
  pump(source, sinks, progress);
}

}  // namespace hindsight
