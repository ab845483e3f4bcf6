#include "converters/inputs.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "converters/importers/nsys/report_pairs.h"
#include "formats/ascii.h"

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
      } else if (entry->is_regular_file() || !entry->exists()) {
        paths.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(folder, "cannot be listed: " + error.code().message() + ". Check its permissions.");
  }
  std::ranges::sort(paths);
  return paths;
}

// The runs and ranks of a series differ only in their numbers.
std::string without_digits(const fs::path& path) {
  std::string name = path.filename();
  std::erase_if(name, is_digit);
  return name;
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
      std::optional<Task> task = exhausted_ ? std::nullopt : current_->next();
      exhausted_ = !task;
      // A file with nothing in it is still an origin.
      if (!task && origins_.empty()) task = Task{0, [](Batch&) {}};
      if (!task && !unended_.empty()) task = Task{*unended_.begin(), [](Batch&) {}, true};
      if (task) {
        const auto [origin, is_new] = origins_.try_emplace(task->origin, file_of_origin_.size());
        if (is_new) {
          file_of_origin_.push_back(index_);
          unended_.insert(task->origin);
        }
        if (task->ends_origin) unended_.erase(task->origin);
        return Task{origin->second,
                    [owner = current_, fill = std::move(task->fill)](Batch& batch) { fill(batch); },
                    task->ends_origin};
      }
      exhausted_ = false;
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
  bool exhausted_ = false;
  std::map<uint32_t, uint32_t> origins_;
  std::set<uint32_t> unended_;
  double total_bytes_ = 0;
  double finished_bytes_ = 0;
};

}  // namespace

Inputs::Inputs(std::span<const std::string> paths, Logs logs) {
  std::set<fs::path> seen;
  const auto add = [&](InputFile file) {
    std::error_code unresolved;
    const fs::path real = fs::canonical(file.name(), unresolved);
    if (seen.insert(unresolved ? fs::path(file.name()) : real).second)
      return files_.push_back(std::move(file));
    passed_over_.push_back(file.name() + ": passed over, as the same file was given already.");
  };
  for (const std::string& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      add(InputFile(path, logs));
      continue;
    }
    for (InputFile& file : recordings_below(path, logs)) add(std::move(file));
  }
  nsys::ReportPairs(files_).drop_repeats(files_, passed_over_);
}

std::vector<InputFile> Inputs::recordings_below(const std::string& folder, Logs logs) {
  std::vector<InputFile> files;
  std::vector<std::string> others;
  std::set<fs::path> extensions;
  std::set<std::string> series;
  bool any_recording = false;
  for (const std::string& path : files_below(folder)) {
    if (!fs::exists(path)) {
      others.push_back(path);
      continue;
    }
    try {
      const InputFile& file = files.emplace_back(path, logs);
      if (file.holds_logs() || file.is(telemetry::kImporter)) continue;
      any_recording = true;
      // `nsys stats` leaves an empty file for each report that has no rows.
      if (file.is(profiler_csv::kImporter)) continue;
      extensions.insert(fs::path(path).extension());
      series.insert(without_digits(path));
    } catch (const ForeignFile&) {
      others.push_back(path);
    }
  }
  if (files.empty()) {
    throw Error(folder,
                logs == Logs::refuse
                    ? "the folder holds no capture or trace that Hindsight reads. Check the path."
                    : "the folder holds no capture, trace or log that Hindsight reads. Check the path.");
  }
  if (logs == Logs::if_alone && any_recording) {
    std::erase_if(files, [&](const InputFile& file) {
      if (file.holds_logs()) others.push_back(file.name());
      return file.holds_logs();
    });
  }
  const nsys::ReportPairs pairs(files);
  drop_converted(files);
  pairs.drop_repeats(files, passed_over_);
  nsys::drop_unreadable_reports(files, passed_over_);
  // What cannot be read has only its name to go by. One named like the recordings is what a dead run leaves.
  for (const std::string& path : others) {
    const fs::path extension = fs::path(path).extension();
    const bool holds_nothing = !fs::exists(path) || fs::is_empty(path);
    if (extensions.contains(extension) && !extension.empty() &&
        (holds_nothing || extension == ".hind" || series.contains(without_digits(path)))) {
      files.push_back(InputFile::lost_recording(path));
    } else {
      passed_over_.push_back(path + ": passed over, as it is not a capture or trace.");
    }
  }
  return files;
}

void Inputs::drop_converted(std::vector<InputFile>& files) {
  std::map<uint64_t, std::map<uint64_t, std::string>> capture_by_size_and_checksum;
  for (const InputFile& file : files) {
    for (const hind::Fingerprint& source : file.made_from())
      capture_by_size_and_checksum[source.bytes()][source.checksum()] = file.name();
  }
  std::erase_if(files, [&](const InputFile& file) {
    const auto same_size = capture_by_size_and_checksum.find(file.size());
    if (same_size == capture_by_size_and_checksum.end()) return false;
    const auto capture = same_size->second.find(file.fingerprint().checksum());
    if (capture == same_size->second.end()) return false;
    passed_over_.push_back(file.name() + ": passed over, as " + capture->second + " was converted from it.");
    return true;
  });
}

bool Inputs::are_logs_by_format() const {
  return std::ranges::all_of(
      files_, [](const InputFile& it) { return it.is_plain_log() || it.is(telemetry::kImporter); });
}

void Inputs::read(std::span<Sink* const> sinks, const Progress& progress) {
  file_of_origin_.clear();
  ChainedSource source(files_, needs_of(sinks), file_of_origin_);
  pump(source, sinks, progress);
}

}  // namespace hindsight
