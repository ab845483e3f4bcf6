#pragma once

#include <filesystem>
#include <list>
#include <set>

#include "collector/launcher/process_decoder.h"
#include "collector/launcher/triggers.h"

namespace hindsight::launcher {

// The spools in a folder, and their decoders. A spool keeps what has been read until `release`.
class SpoolFolder {
 public:
  // `write_segment` is called, at a point fit for `save`, when the batch or the spools need it.
  SpoolFolder(std::filesystem::path path, Timeline& timeline, std::function<void()> write_segment);
  SpoolFolder(const SpoolFolder&) = delete;

  const GpuOutcome& gpu_outcome() const { return gpu_; }

  // Reads what is new, and retires the processes that have ended. False if there were no records.
  bool drain();
  void tick();

  // Reads the rest. If the recording stops because the user said so, it is no loss that processes go on.
  void finish(bool on_purpose);

  // A process that still writes to a spool, if there is one. A relay counts only `with_relays`.
  std::optional<int64_t> writer(bool with_relays = false);

  // Adds the events that the decoders hold back for longer than a moment, without forgetting them.
  void add_open();

  // Frees what has been read. Call once it is in the capture.
  void release();

  void save(SavedState& state) const;
  void restore(SavedState& state);

  // For reading without a checkpoint, where it is unknown which losses have been reported.
  void ignore_losses_so_far();

 private:
  struct Process {
    Process(Timeline& timeline, GpuOutcome& gpu, std::unique_ptr<SpoolReader> reader, const Track& identity)
        : spool(*reader),
          track(identity),
          decoder(timeline, gpu, std::move(reader), identity),
          triggers(timeline) {}

    SpoolReader& spool;
    Track track;
    ProcessDecoder decoder;
    Triggers triggers;
  };

  std::unique_ptr<SpoolReader> open(const std::filesystem::path& file);
  void discover();
  void report_unrecorded(const std::filesystem::path& file, const std::string& cause);
  uint16_t& programs_of(int64_t pid);
  void read_triggers();
  void retire(std::list<Process>::iterator process, bool on_purpose);
  void write_if_due();

  template <class Visit>
  void for_each_spool(Visit visit);

  std::filesystem::path path_;
  Timeline& timeline_;
  std::function<void()> write_segment_;
  GpuOutcome gpu_;
  std::list<Process> processes_;
  std::list<std::unique_ptr<SpoolReader>> relays_;
  std::set<std::string> known_files_;
  std::vector<std::string> retired_files_;
  std::vector<uint16_t> programs_of_pid_;
};

}  // namespace hindsight::launcher
