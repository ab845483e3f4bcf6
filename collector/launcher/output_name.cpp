#include "collector/launcher/output_name.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "collector/launcher/capture_survey.h"
#include "collector/launcher/spool_place.h"
#include "collector/system_names.h"
#include "formats/error.h"
#include "formats/job.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;

constexpr char kRankAdvice[] =
    "Each rank needs a capture of its own: put %r in the name, as in -o run-%r.hind.";

bool is_one_of_many_ranks() {
  const auto place = job_place(std::getenv);
  return place && (place->rank > 0 || place->world_size > 1);
}

int64_t own_rank() { return job_place(std::getenv).value_or(JobPlace{0}).rank; }

}  // namespace

std::string expand_name(const std::string& pattern) {
  std::string name;
  for (size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] != '%') {
      name += pattern[index];
      continue;
    }
    switch (pattern[++index]) {
      case 'h':
        name += system_names().nodename;
        break;
      case 'r':
        name += std::to_string(own_rank());
        break;
      case 'p':
        name += std::to_string(getpid());
        break;
      case '%':
        name += '%';
        break;
      default:
        throw Error(
            pattern,
            "has an unknown pattern. Use %h for the host, %r for the rank, %p for the pid or %% for %.");
    }
  }
  return name;
}

Series plan_series(const std::string& folder, int count, bool replace) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw Error(folder,
                "cannot be made a folder: " + error.message() + ". --repeat needs a folder after -o.");
  const std::string ending = (is_one_of_many_ranks() ? "-rank" + std::to_string(own_rank()) : "") + ".hind";
  const std::string beginning = "run-";
  constexpr size_t kDigits = 4;

  Series series;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    if (!name.starts_with(beginning) ||
        name.find_first_not_of("0123456789", beginning.size()) != beginning.size() + kDigits ||
        name.substr(beginning.size() + kDigits) != ending) {
      continue;
    }
    claim_output(file, replace);
    series.earlier.push_back(file);
  }
  for (int run = 1; run <= count; ++run) {
    const std::string number = std::to_string(run);
    series.names.push_back(
        fs::path(folder) /
        std::string(beginning).append(kDigits - number.size(), '0').append(number).append(ending));
  }
  std::erase(series.earlier, series.names.front());
  return series;
}

ClaimedFile claim_output(const std::string& path, bool replace) {
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CLOEXEC;
  std::error_code ignored;
  if (path == "-" || fs::is_fifo(path, ignored) || fs::is_directory(path, ignored))
    throw Error(path, "is a stream or a folder, and a capture must be a file. Give a name such as run.hind.");
  int descriptor = open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0666);
  const bool exists = descriptor < 0 && errno == EEXIST;
  const std::string rank_advice = is_one_of_many_ranks() ? std::string(" ") + kRankAdvice : "";
  if (exists && !replace)
    throw Error(path, "already exists. Choose another name, or add --force to replace it." + rank_advice);
  if (exists) descriptor = open(path.c_str(), kFlags);
  if (descriptor < 0)
    throw Error(path,
                "cannot be created: " + system_error_text() + ". Check the folder and its permissions.");
  File file(descriptor, path);
  if (!fs::is_regular_file(path)) return {std::move(file), false};

  if (!try_lock(file))
    throw Error(path, "is being written by another recording. Choose another name." + rank_advice);
  if (exists && is_one_of_many_ranks()) {
    const hind::Run other = run_in(File::open_for_reading(path));
    if (other.has_rank() && other.rank() != own_rank())
      throw Error(path, "holds rank " + std::to_string(other.rank()) + " of a job." + rank_advice);
  }
  return {std::move(file), !exists};
}

}  // namespace hindsight::launcher
