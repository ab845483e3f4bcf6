#include "collector/launcher/spool_folder.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include "collector/launcher/linux_host.h"
#include "collector/launcher/output_lines.h"
#include "collector/spool/gpu_area.h"
#include "formats/error.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

namespace fs = std::filesystem;

// Idle threads may hold half of a spool's chunks, so this leaves a quarter for writing.
constexpr size_t kMostFinishedChunks = spool::kChunkCount / 4;
constexpr size_t kMostRetiredFiles = 16;
constexpr size_t kLargestPid = size_t{1} << 22;

// A failed process names its file PID-ERRNO-UNIQUE.
std::string failure_in(const std::string& name) {
  const int error = std::atoi(name.c_str() + name.find('-') + 1);
  if (error == EOWNERDEAD) return "It was one of many that started after the recorder had been killed.";
  return "It could not reserve " + std::to_string(sizeof(spool::Layout) >> 20) +
         " MiB for its spool: " + std::generic_category().message(error) +
         ". Give --spool a local folder with room.";
}

// The lock alone is not trusted, because some sandboxes release it when the descriptor closes.
bool has_ended(const SpoolReader& spool) {
  return !spool.in_use() && !thread_exists(spool.layout().identity.pid, kMissing);
}

}  // namespace

SpoolFolder::SpoolFolder(fs::path path, Timeline& timeline, std::function<void()> write_segment)
    : path_(std::move(path)), timeline_(timeline), write_segment_(std::move(write_segment)) {}

template <class Visit>
void SpoolFolder::for_each_spool(Visit visit) {
  for (Process& process : processes_) visit(process.spool);
  for (const auto& relay : relays_) visit(*relay);
}

std::unique_ptr<SpoolReader> SpoolFolder::open(const fs::path& file) {
  known_files_.insert(file);
  try {
    return std::make_unique<SpoolReader>(file, [this] { write_if_due(); });
  } catch (const Error& error) {
    report_unrecorded(file, error.what());
    return nullptr;
  }
}

void SpoolFolder::discover() {
  std::vector<std::unique_ptr<SpoolReader>> found;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(path_, ignored)) {
    if (known_files_.contains(file)) continue;
    if (file.extension() == spool::kFailedSuffix) {
      known_files_.insert(file);
      report_unrecorded(file, failure_in(file.filename()));
    } else if (file.extension() == spool::kReadySuffix) {
      if (auto spool = open(file)) found.push_back(std::move(spool));
    } else if (file.extension() == spool::kOutputSuffix) {
      if (auto spool = open(file)) relays_.push_back(std::move(spool));
    }
  }
  std::ranges::sort(found, {}, [](const auto& spool) { return spool->layout().identity.created_ns; });
  for (auto& spool : found) {
    const int64_t pid = spool->layout().identity.pid;
    const int64_t earlier = programs_of(pid)++;
    processes_.emplace_back(timeline_, gpu_, std::move(spool),
                            Track{.pid = pid, .incarnation = earlier == 0 ? kMissing : earlier});
  }
}

uint16_t& SpoolFolder::programs_of(int64_t pid) {
  const size_t index = static_cast<size_t>(pid) % kLargestPid;
  if (index >= programs_of_pid_.size()) programs_of_pid_.resize(index + 1);
  return programs_of_pid_[index];
}

void SpoolFolder::report_unrecorded(const fs::path& file, const std::string& cause) {
  hind::Gap& gap = add_gap(timeline_.batch.facts, hind::Gap::DROPPED, "A process was not recorded. " + cause);
  if (const int pid = std::atoi(file.filename().c_str())) gap.set_pid(pid);
  retired_files_.push_back(file);
}

// Whatever preceded a marked record, in any process, is committed by the time it is read ahead.
void SpoolFolder::read_triggers() {
  if (!timeline_.window.options().triggered()) return;
  for_each_spool([](SpoolReader& spool) { spool.mark(); });
  const size_t marked = processes_.size() + relays_.size();
  discover();
  // A spool that has just appeared is unmarked, and would be drained past what has been read ahead.
  if (processes_.size() + relays_.size() > marked) for_each_spool([](SpoolReader& spool) { spool.mark(); });
  for (Process& process : processes_) process.triggers.read_ahead(process.spool);
}

bool SpoolFolder::drain() {
  discover();
  std::vector<std::list<Process>::iterator> ended;
  for (auto process = processes_.begin(); process != processes_.end(); ++process) {
    if (has_ended(process->spool)) ended.push_back(process);
  }
  read_triggers();
  bool any = false;
  for (Process& process : processes_) any |= process.decoder.drain();
  for (const auto& relay : relays_) any |= drain_lines(*relay, timeline_);
  for (const auto process : ended) retire(process, false);
  return any;
}

void SpoolFolder::retire(std::list<Process>::iterator process, bool on_purpose) {
  process->spool.stop_taking_turns();
  process->decoder.finish(on_purpose);
  timeline_.window.end_process(process->track.pid, timeline_.now());
  retired_files_.push_back(process->spool.path());
  retired_files_.push_back(path_ / spool::gpu_area_name(process->spool.layout().identity));
  processes_.erase(process);
  write_if_due();
}

void SpoolFolder::write_if_due() {
  size_t finished_chunks = 0;
  for_each_spool([&](const SpoolReader& spool) { finished_chunks += spool.finished_chunks(); });
  if (finished_chunks >= kMostFinishedChunks || retired_files_.size() >= kMostRetiredFiles ||
      timeline_.batch.full())
    write_segment_();
}

void SpoolFolder::tick() {
  for (Process& process : processes_) process.decoder.tick();
  for (const auto& relay : relays_) report_lost_lines(*relay, timeline_);
}

void SpoolFolder::finish(bool on_purpose) {
  drain();
  while (!processes_.empty()) retire(processes_.begin(), on_purpose);
  for (const auto& relay : relays_) {
    relay->layout().abandoned = 1;
    relay->stop_taking_turns();
    drain_lines(*relay, timeline_);
    report_lost_lines(*relay, timeline_);
  }
}

std::optional<int64_t> SpoolFolder::writer(bool with_relays) {
  discover();
  for (const Process& process : processes_) {
    if (process.spool.in_use()) return process.track.pid;
  }
  for (const auto& relay : relays_) {
    if (with_relays && relay->in_use()) return relay->layout().identity.pid;
  }
  return std::nullopt;
}

void SpoolFolder::add_open() {
  for (Process& process : processes_) process.decoder.add_open();
}

void SpoolFolder::release() {
  for_each_spool([](SpoolReader& spool) { spool.release(); });
  for (const std::string& file : std::exchange(retired_files_, {})) {
    if (unlink(file.c_str()) == 0 || errno == ENOENT) known_files_.erase(file);
  }
}

void SpoolFolder::save(SavedState& state) const {
  // A decoder's state is a list of its own, so that it can be skipped if its spool has gone.
  const auto save_spool = [&](const SpoolReader& spool, const Process* process) {
    SavedState own;
    spool.save(own);
    if (process != nullptr) {
      own.put(process->track);
      process->decoder.save(own);
    }
    state.put_list(spool.path());
    state.put_list(own.bytes());
  };
  state.put(processes_.size() + relays_.size());
  for (const Process& process : processes_) save_spool(process.spool, &process);
  for (const auto& relay : relays_) save_spool(*relay, nullptr);
  state.put(retired_files_.size());
  for (const std::string& file : retired_files_) state.put_list(file);
}

void SpoolFolder::restore(SavedState& state) {
  for (auto left = state.take<size_t>(); left > 0; --left) {
    const fs::path file = state.take_list<std::string>();
    SavedState own(state.take_list<std::string>());
    std::unique_ptr<SpoolReader> spool = open(file);
    if (!spool) continue;
    spool->restore(own);
    if (file.extension() == spool::kOutputSuffix) {
      relays_.push_back(std::move(spool));
      continue;
    }
    const auto track = own.take<Track>();
    programs_of(track.pid) = std::max<int64_t>(track.incarnation, 0) + 1;
    processes_.emplace_back(timeline_, gpu_, std::move(spool), track).decoder.restore(own);
  }
  for (auto left = state.take<size_t>(); left > 0; --left)
    known_files_.insert(retired_files_.emplace_back(state.take_list<std::string>()));
}

void SpoolFolder::ignore_losses_so_far() {
  discover();
  for_each_spool([](SpoolReader& spool) {
    for (size_t loss = 0; loss < spool::kLossCount; ++loss) spool.take_losses(static_cast<spool::Loss>(loss));
  });
}

}  // namespace hindsight::launcher
