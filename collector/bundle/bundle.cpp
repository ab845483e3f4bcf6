#include "collector/bundle/bundle.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <list>
#include <map>
#include <set>
#include <thread>
#include <tuple>

#include "collector/bundle/probes.h"
#include "collector/clock.h"
#include "collector/counted.h"
#include "collector/launcher/output_name.h"
#include "collector/launcher/run_facts.h"
#include "collector/machine/system_files.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/hind/writer.h"
#include "formats/process_environment.h"

namespace hindsight::bundle {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using machine::Probe;

constexpr uint64_t kMostBytes = uint64_t{1} << 30;
// For a probe to hand over what it has after its own time limit.
constexpr auto kGrace = 1s;

void check_named_files(const Options& options) {
  for (const std::string& path : options.files) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) throw Error(path, "cannot be read: " + error.message() + ". Check the path.");
    if (fs::is_other(status))
      throw Error(path, "is not a file or a folder. Save its content in a file first.");
    if (fs::equivalent(path, options.output, error))
      throw Error(path, "is also the output, and inputs are never changed. Choose another name.");
  }
}

// Logs that only root may read stay closed to other users, but not to the one who typed sudo.
File create_output(const Options& options) {
  auto [file, created] = launcher::claim_output(options.output, options.force);
  if (!fs::is_regular_file(options.output)) return std::move(file);
  if (ftruncate(file.descriptor(), 0) != 0)
    throw Error(options.output, "cannot be replaced: " + system_error_text() + ". Choose another name.");
  fchmod(file.descriptor(), S_IRUSR | S_IWUSR);
  if (const auto owner = machine::leading_number(environment_value("SUDO_UID")); owner && created)
    std::ignore = fchown(file.descriptor(), static_cast<uid_t>(*owner), static_cast<gid_t>(-1));
  return std::move(file);
}

hind::Facts opening_facts() {
  hind::Facts facts;
  hind::Run& run = *facts.mutable_run();
  launcher::describe_run({}, run);
  run.clear_rank();
  run.clear_world_size();
  run.clear_directory();
  run.set_time_zero_ns(now_ns(CLOCK_REALTIME));
  run.set_start_ns(0);
  add_setting(facts, "bundle", "1");
  // The kernel's log counts on a clock that stays close to the monotonic one.
  launcher::add_clock_samples(facts, 0);
  return facts;
}

// Each answer is written as it comes, so a machine that dies meanwhile still leaves a bundle.
class Gathering {
 public:
  Gathering(const Options& options, File& file) : options_(options), file_(file), writer_(file) {}

  std::vector<std::string> run() {
    write(opening_facts());
    std::list<Running> running;
    for (const Errand& errand : errands(options_)) running.emplace_back(errand, options_.limit);
    while (!running.empty()) {
      idle_ = true;
      for (auto probe = running.begin(); probe != running.end();)
        probe = attend(*probe) ? std::next(probe) : running.erase(probe);
      if (idle_) std::this_thread::sleep_for(1ms);
    }
    write(closing_facts());
    writer_.close();
    said_.push_back("wrote " + options_.output + ": " + collector::counted(names_.size(), "file") + ", " +
                    collector::size_text(file_.size()) + ".");
    return said_;
  }

 private:
  struct Running {
    Running(const Errand& errand, std::chrono::seconds limit)
        : name(errand.name),
          reading(errand.name),
          deadline(Probe::Clock::now() + limit),
          probe([&](Probe::Link& link) {
            Courier courier(link, deadline);
            errand.run(courier);
          }) {}

    std::string name;
    std::string reading;
    Probe::Clock::time_point deadline;
    Probe probe;
  };

  // False once there is no more to wait for.
  bool attend(Running& running) {
    const bool named = running.name == kNamedFiles;
    if (const auto message = running.probe.receive()) {
      idle_ = false;
      take(*message, running);
      if (named) running.deadline = Probe::Clock::now() + options_.limit;
      return true;
    }
    if (!running.probe.ended() && Probe::Clock::now() < running.deadline + kGrace) return true;
    const std::string failure = running.probe.ended() ? running.probe.failure() : std::string(kHung);
    if (failure.empty()) return false;
    if (named) {
      lose(running.reading + " was named, but it and any files after it are not in the bundle: " + failure +
           ".");
    } else {
      skipped_[failure].insert(running.reading);
    }
    return false;
  }

  void take(const Probe::Message& message, Running& running) {
    if (message.type == kBegan) running.reading = message.bytes;
    if (message.type == kSkipped) {
      const size_t zero = message.bytes.find('\0');
      skipped_[message.bytes.substr(0, zero)].insert(message.bytes.substr(zero + 1));
    }
    hind::Facts facts;
    if (message.type != kFacts || !facts.ParseFromString(message.bytes)) return;
    for (const hind::Attachment& file : facts.attachment()) {
      if (names_.contains(file.name())) return;
      if (bytes_ + file.data().size() > kMostBytes)
        return lose(file.name() + " is not in the bundle, which is full.");
      bytes_ += file.data().size();
      names_.insert(file.name());
    }
    write(std::move(facts));
  }

  void lose(const std::string& text) {
    hind::Facts facts;
    add_gap(facts, hind::Gap::DROPPED, text);
    write(std::move(facts));
  }

  hind::Facts closing_facts() {
    hind::Facts facts;
    for (const auto& [reason, names] : skipped_) {
      const std::string list = machine::joined({names.begin(), names.end()}, ", ") + ".";
      if (reason == kHung) {
        add_note(facts, hind::Note::WARNING, "probe-hung",
                 "No answer within " + std::to_string(options_.limit.count()) + " s from: " + list,
                 "A query that hangs is a sign of a stuck GPU or driver; see the kernel's messages. If the "
                 "machine is "
                 "only busy, gather again with a longer --timeout.");
      } else if (reason == kUnmasked) {
        add_note(facts, hind::Note::INFO, "bundle-unmasked",
                 "Not plain text, so kept with any secrets unmasked: " + list,
                 "`hindsight convert --redact` drops what it cannot inspect.");
      } else {
        add_note(
            facts, hind::Note::INFO, "bundle-skipped",
            std::string("Skipped, ").append(reason).append(": ").append(list),
            reason == kDenied ? "Gather with sudo, or as a member of the group adm, to get these too." : "");
      }
      const hind::Note& note = *facts.note().rbegin();
      if (reason != kAbsent) said_.push_back(note.text() + (note.has_advice() ? " " + note.advice() : ""));
    }
    return facts;
  }

  void write(hind::Facts facts) {
    for (const hind::Gap& gap : facts.gap()) said_.push_back(gap.text());
    Batch batch;
    batch.facts = std::move(facts);
    writer_.write(batch);
  }

  const Options& options_;
  File& file_;
  CaptureWriter writer_;
  bool idle_ = true;
  uint64_t bytes_ = 0;
  std::set<std::string> names_;
  std::map<std::string, std::set<std::string>> skipped_;  // Names by reason.
  std::vector<std::string> said_;
};

}  // namespace

std::vector<std::string> gather(const Options& options) {
  check_named_files(options);
  File file = create_output(options);
  return Gathering(options, file).run();
}

}  // namespace hindsight::bundle
