#include "collector/launcher/stall_watch.h"

#include <cxxabi.h>

#include <cstdio>

#include "collector/clock.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

constexpr char kLimitVariable[] = "HINDSIGHT_STALL_SECONDS";
constexpr double kUsualLimit = 10;
constexpr int kStallsBeforeMorePatience = 5;
constexpr size_t kMostListed = 8;
constexpr size_t kLongestName = 200;

std::string seconds_text(double seconds) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f s", seconds);
  return text.data();
}

std::string shortened(std::string_view name) {
  return name.size() <= kLongestName ? std::string(name) : std::string(name.substr(0, kLongestName)) + "...";
}

std::string readable(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return shortened(plain ? plain.get() : name);
}

template <class Items, class Describe>
std::string listed(const char* title, const Items& items, Describe describe) {
  if (items.empty()) return "";
  std::string text = std::string(" ") + title + ": ";
  for (size_t index = 0; index < std::min(items.size(), kMostListed); ++index)
    text += (index == 0 ? "" : "; ") + describe(items[index]);
  if (items.size() > kMostListed) text += "; and " + std::to_string(items.size() - kMostListed) + " more";
  return text + ".";
}

}  // namespace

StallWatch::Seconds StallWatch::first_limit() {
  static const double limit = [] {
    const char* text = std::getenv(kLimitVariable);
    if (text == nullptr || *text == '\0') return kUsualLimit;
    char* end = nullptr;
    const double seconds = std::strtod(text, &end);
    if (*end == '\0' && seconds > 0) return seconds;
    std::fprintf(stderr, "hindsight: %s is not a positive number of seconds, so %g is used.\n",
                 kLimitVariable, kUsualLimit);
    return kUsualLimit;
  }();
  return Seconds(limit);
}

void StallWatch::check() {
  const GpuProgress progress = cupti_ != nullptr ? cupti_->progress() : GpuProgress{};
  judge_ended(progress);
  // A busy process costs nothing: its buffers are read only once deliveries stop.
  if (progress.finished != progress_.finished) return move_on(std::nullopt, progress);

  const InFlight in_flight = cupti_ != nullptr ? cupti_->in_flight() : InFlight{};
  const std::vector<InFlight::Item>& waiting = in_flight.work.empty() ? in_flight.calls : in_flight.work;
  std::optional<Standing> standing;
  if (!waiting.empty()) {
    standing = {true, progress.finished + in_flight.finished_work, waiting.front().correlation};
  } else if (!nvtx_.open_ranges().empty()) {
    standing = {false, drains_};
  }
  if (standing != standing_) return move_on(standing, progress);
  const Seconds waited = Clock::now() - since_;
  if (standing && reported_.empty() && waited >= patience_[standing->in_cuda].limit)
    report(in_flight, waited);
}

void StallWatch::finish() {
  check();
  judge_ended(cupti_ != nullptr ? cupti_->progress() : GpuProgress{});
}

// Work that CUPTI gave up on, at exit or after a fault, did not finish, so its warning stands. This
// is judged a round late, when such work has surely come through the spool.
void StallWatch::judge_ended(const GpuProgress& progress) {
  if (ended_ && progress.abandoned == ended_->abandoned_before) {
    add_note(
        timeline_.batch.facts, hind::Note::INFO, "stall", ended_->text,
        "The wait ended after about " + seconds_text(ended_->waited.count()) + ", and the process moved on.");
  }
  ended_.reset();
}

void StallWatch::move_on(const std::optional<Standing>& standing, const GpuProgress& progress) {
  if (!reported_.empty()) {
    const Seconds waited = Clock::now() - since_;
    ended_ = {reported_, waited, progress_.abandoned};
    // A program whose steps are all this long must not fill the capture with notes.
    Patience& patience = patience_[standing_->in_cuda];
    if (++patience.ended_stalls >= kStallsBeforeMorePatience) patience.limit = 2 * waited;
  }
  reported_.clear();
  standing_ = standing;
  progress_ = progress;
  since_ = Clock::now();
}

void StallWatch::report(const InFlight& in_flight, Seconds waited) {
  const double now = timeline_.since_zero(now_ns(CLOCK_REALTIME)) / 1e9;
  reported_ = "At " + seconds_text(now) + ", process " + std::to_string(pid_) + " had " +
              (standing_->in_cuda ? "finished no GPU work" : "recorded nothing") + " for " +
              seconds_text(waited.count()) + ".";
  reported_ += listed("Not seen to finish, oldest first", in_flight.work, [](const InFlight::Item& work) {
    return readable(work.name) + (work.count > 1 ? " (" + std::to_string(work.count) + " launches)" : "") +
           " in stream " + std::to_string(work.place);
  });
  reported_ += listed("Calls that had not returned", in_flight.calls, [](const InFlight::Item& call) {
    return call.name + " on thread " + std::to_string(call.place);
  });
  reported_ += listed("Open ranges", nvtx_.open_ranges(), [](const NvtxDecoder::OpenRange& range) {
    return shortened(range.name) + " on thread " + std::to_string(range.tid);
  });
  // An open range alone may be an idle server or a long computation on the CPU.
  add_note(timeline_.batch.facts, standing_->in_cuda ? hind::Note::WARNING : hind::Note::INFO, "stall",
           reported_,
           standing_->in_cuda
               ? "The oldest work is the likeliest to have hung. Look for an Xid, an endless loop, or a "
                 "collective that another rank never joined."
               : "No CUDA work was seen in flight. The process was idle, busy on the CPU, or waiting for "
                 "something else.");
}

}  // namespace hindsight::launcher
