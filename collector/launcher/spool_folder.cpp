#include "collector/launcher/spool_folder.h"

#include <unistd.h>

#include <csignal>

#include "formats/error.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;

// /var/tmp comes before /tmp, which is often memory.
fs::path make_folder() {
  for (const char* parent : std::initializer_list<const char*>{std::getenv("TMPDIR"), "/var/tmp", "/tmp"}) {
    if (parent == nullptr || *parent == '\0') continue;
    std::string path = fs::absolute(parent) / "hindsight-XXXXXX";
    if (mkdtemp(path.data()) != nullptr) return path;
  }
  throw Error("no folder for the spool can be made: " + system_error_text() +
              ". Set TMPDIR to a writable folder on a local disk.");
}

}  // namespace

SpoolFolder::SpoolFolder(Timeline& timeline) : timeline_(timeline), path_(make_folder()) {}

SpoolFolder::~SpoolFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void SpoolFolder::discover() {
  std::vector<std::unique_ptr<SpoolReader>> found;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(path_, ignored)) {
    if (file.extension() == spool::kFailedSuffix) {
      const std::string name = file.filename();
      report_unrecorded(file,
                        "It could not reserve " + std::to_string(sizeof(spool::Layout) >> 20) +
                            " MiB for its spool: " +
                            std::generic_category().message(std::atoi(name.c_str() + name.find('-') + 1)) +
                            ". Set TMPDIR to a local folder with room.");
    } else if (file.extension() == spool::kReadySuffix && !open_files_.contains(file)) {
      try {
        found.push_back(std::make_unique<SpoolReader>(file));
        open_files_.insert(file);
      } catch (const Error& error) {
        report_unrecorded(file, error.what());
      }
    }
  }
  std::ranges::sort(found, {}, [](const auto& spool) { return spool->layout().identity.created_ns; });
  for (auto& spool : found) {
    const int64_t pid = spool->layout().identity.pid;
    const int64_t earlier = programs_of_pid_[pid]++;
    processes_.emplace_back(timeline_, gpu_, std::move(spool),
                            Track{.pid = pid, .incarnation = earlier == 0 ? kMissing : earlier});
  }
}

void SpoolFolder::report_unrecorded(const fs::path& file, const std::string& cause) {
  add_gap(timeline_.batch.facts, hind::Gap::DROPPED, "A process was not recorded. " + cause)
      .set_pid(std::atoi(file.filename().c_str()));
  unlink(file.c_str());
}

// The lock alone is not trusted, because some sandboxes release it when the descriptor closes.
bool SpoolFolder::has_ended(const ProcessDecoder& process) const {
  if (process.spool().in_use()) return false;
  return kill(static_cast<pid_t>(process.pid()), 0) != 0 && errno == ESRCH;
}

bool SpoolFolder::drain() {
  discover();
  bool any = false;
  processes_.remove_if([&](ProcessDecoder& process) {
    any |= process.drain();
    if (!has_ended(process)) return false;
    process.finish();
    unlink(process.spool().path().c_str());
    open_files_.erase(process.spool().path());
    return true;
  });
  return any;
}

bool SpoolFolder::in_use() const {
  return std::ranges::any_of(processes_,
                             [](const ProcessDecoder& process) { return process.spool().in_use(); });
}

void SpoolFolder::tick() {
  for (ProcessDecoder& process : processes_) process.tick();
}

void SpoolFolder::finish() {
  discover();
  for (ProcessDecoder& process : processes_) process.finish();
  processes_.clear();
}

}  // namespace hindsight::launcher
