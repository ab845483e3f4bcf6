#pragma once

#include <span>
#include <string>
#include <vector>

#include "converters/input_file.h"
#include "formats/pump.h"

namespace hindsight {

// The files and folders that a user named, read as one stream of batches.
class Inputs {
 public:
  // A folder stands for the files below it that Hindsight recognises. A file counts once.
  explicit Inputs(std::span<const std::string> paths, Logs logs = Logs::refuse);

  const std::vector<InputFile>& files() const { return files_; }

  // For each file in the named folders that is not read, a message that says why.
  const std::vector<std::string>& passed_over() const { return passed_over_; }

  // Whether the formats alone show that no program was recorded.
  bool are_logs_by_format() const;

  // Origins are numbered from 0 across the files, the same way on every reading.
  void read(std::span<Sink* const> sinks, const Progress& progress = {});

  // For each origin that has been read, the index of its file.
  const std::vector<size_t>& file_of_origin() const { return file_of_origin_; }

 private:
  std::vector<InputFile> recordings_below(const std::string& folder, Logs logs);
  void drop_converted(std::vector<InputFile>& files);

  std::vector<InputFile> files_;
  std::vector<std::string> passed_over_;
  std::vector<size_t> file_of_origin_;
};

}  // namespace hindsight
