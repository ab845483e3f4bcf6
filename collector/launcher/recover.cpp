#include "collector/launcher/recover.h"

#include <fcntl.h>
#include <unistd.h>

#include "collector/counted.h"
#include "collector/launcher/capture_survey.h"
#include "collector/launcher/recorder.h"
#include "collector/launcher/spool_place.h"
#include "collector/messages.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/hind/segment_decoder.h"

namespace hindsight::launcher {
namespace {

File lock_capture(const std::string& path) {
  File file(open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC), path);
  if (file.descriptor() < 0)
    throw Error(path, "cannot be opened for writing: " + system_error_text() +
                          ". Check the path and its permissions.");
  if (!try_lock(file))
    throw Error(path, "is still being recorded. It can be read as it is; to finish it, stop the recording.");
  return file;
}

void refuse_if_in_use(const std::string& path, const SpoolPlace& place) {
  // A relay outlives the program by a moment.
  constexpr int kAttempts = 30;
  constexpr useconds_t kPauseMicroseconds = 10'000;
  Timeline unused;
  SpoolFolder spools(place.path(), unused, [] {});
  for (int attempt = 0; const std::optional<int64_t> pid = spools.writer(true); ++attempt) {
    if (attempt == kAttempts) {
      throw Error(path, "has lost its recorder, but process " + std::to_string(*pid) +
                            " still writes to its spool. Wait for the program to end, or stop it.");
    }
    usleep(kPauseMicroseconds);
  }
}

class Recovery {
 public:
  Recovery(File file, const CaptureSurvey& survey)
      : survey_(survey),
        open_(snapshot_in(file)),
        output_(CaptureFile(std::move(file), survey.position), "", {}, false) {}

  // Gives what is still missing.
  std::string add_spool(const SpoolPlace& place) {
    Recorder recorder(place.path(), output_);
    Timeline& timeline = recorder.timeline;
    timeline.time_zero_ns = survey_.run.time_zero_ns();
    std::string missing = "Its telemetry from then on, and how the run ended, are missing.";
    if (!recorder.resume_after(key_of(survey_.last_segment->marker))) {
      // The file stands as it is, and whatever began later cannot be in it yet.
      timeline.batch.append(open_);
      timeline.window = Window({.delay_ns = survey_.last_alive_ns + 1});
      recorder.spools.ignore_losses_so_far();
      missing =
          "The spool does not match the file, as after a reboot, so only events that began later were taken "
          "from it. Others may be missing, or appear unfinished.";
    }
    recorder.spools.finish(false);
    add_cut(timeline.batch.facts, missing);
    recorder.write_segment();
    return missing;
  }

  std::string add_only_snapshot() {
    std::string missing = "Its spool is gone or on another machine, so what happened later is missing.";
    add_cut(open_.facts, missing);
    output_.write(open_, Batch(), survey_.last_alive_ns, [](uint64_t) {});
    return missing;
  }

  CaptureOutput& output() { return output_; }

 private:
  Batch snapshot_in(const File& file) const {
    Batch batch;
    if (survey_.snapshot) decode_segment(file, *survey_.snapshot, Needs::everything(), batch);
    return batch;
  }

  void add_cut(hind::Facts& facts, const std::string& missing) const {
    add_gap(facts, hind::Gap::CUT_SHORT, "The recorder stopped before the run's end was written. " + missing)
        .set_start_ns(survey_.last_alive_ns);
  }

  const CaptureSurvey& survey_;
  Batch open_;
  CaptureOutput output_;
};

}  // namespace

std::string recover(const std::string& capture) {
  File file = lock_capture(capture);
  const CaptureSurvey survey = survey_capture(file);
  const std::optional<SpoolPlace> place = SpoolPlace::reopen(survey.spool);
  const std::string name = collector::printable(capture);
  std::string account = name + " is already closed, and was left as it is.\n";
  if (!survey.closed) {
    if (survey.spool.empty())
      throw Error(capture, "was not written by `record`. `hindsight convert` keeps whatever can be read.");
    if (place) refuse_if_in_use(capture, *place);
    const uint64_t torn = file.size() - survey.whole_bytes;
    if (ftruncate(file.descriptor(), static_cast<off_t>(survey.whole_bytes)) != 0)
      throw Error(capture, "cannot be shortened: " + system_error_text() + ".");

    Recovery recovery(std::move(file), survey);
    recovery.output().stop_at_first_failure();
    const std::string missing =
        place && survey.last_segment ? recovery.add_spool(*place) : recovery.add_only_snapshot();
    if (!recovery.output().close())
      throw Error(capture, "was not closed. Its spool is kept for another attempt.");
    unlink(successor_of(capture).c_str());
    account = torn == 0 ? "" : "Dropped a torn tail of " + collector::counted(torn, "byte") + ".\n";
    account += "Added " + collector::counted(recovery.output().events() - survey.position.events, "event") +
               " and closed " + name + ", which now has " + std::to_string(recovery.output().events()) +
               ".\nThe recorder had stopped early. " + missing + "\n";
  }
  if (!place) return account;
  place->remove();
  return account + "Removed the spool " + collector::printable(place->path().string()) + ".\n";
}

}  // namespace hindsight::launcher
