// Rules that say what a run was doing when it stopped. A line is a recorded fact unless it starts with
// "Likely".

#include <fmt/format.h>

#include <csignal>
#include <numeric>
#include <set>

#include "analyzer/rules/rules.h"
#include "analyzer/units.h"
#include "formats/kinds.h"

namespace hindsight {
namespace {

constexpr int64_t kLaunchTimeout = 702;
constexpr int64_t kLaunchFailed = 719;
constexpr int64_t kShortestHang = 10'000'000'000;

const Origin& origin_of(const Report& report, const LastMoments& last) {
  return report.analysis.origins[last.origin];
}

std::string time_text(const Origin& origin, int64_t time) {
  return duration_text(origin.time_into_run(time));
}

std::string process_text(const Report& report, const LastMoments& last) {
  const auto& all = report.profile.processes;
  if (last.rank && std::ranges::count(all, last.rank, &LastMoments::rank) == 1)
    return fmt::format("rank {}", *last.rank);
  const std::string& file = origin_of(report, last).file;
  if (std::ranges::count(all, last.origin, &LastMoments::origin) == 1) return file;
  return fmt::format("process {}{}", last.pid, report.analysis.origins.size() > 1 ? " in " + file : "");
}

std::string prefix_for(const Report& report, const LastMoments& last) {
  return report.profile.processes.size() > 1 ? process_text(report, last) + ": " : "";
}

std::string track_text(const Track& track, const hind::Facts& facts) {
  if (track.device != kMissing)
    return fmt::format("GPU {}{}", track.device,
                       track.stream == kMissing ? "" : fmt::format(", stream {}", track.stream));
  if (track.tid == kMissing) return "the host";
  for (const hind::Thread& thread : facts.thread()) {
    if (thread.pid() == track.pid && thread.tid() == track.tid && !thread.name().empty())
      return fmt::format("thread {} ({})", track.tid, thread.name());
  }
  return fmt::format("thread {}", track.tid);
}

std::string moment_text(const Moment& it, const Origin& origin) {
  return fmt::format("{} \"{}\" (#{}, at {}{})", kind_name(it.kind), it.name, it.id,
                     time_text(origin, it.start),
                     it.inside.empty() ? "" : fmt::format(", in \"{}\"", it.inside));
}

EvidencePlace place_of(const Moment& it, const LastMoments& last) {
  return {last.origin, {it.start, end_of(it.start, it.duration)}, it.kind, it.id};
}

// The first kernel that has no end, since those behind it never ran, or else the last to end.
const Moment* suspect_of(const LastMoments& last) {
  const auto without_end =
      std::ranges::find_if(last.in_flight, [](const Moment& it) { return it.duration < 0; });
  return without_end != last.in_flight.end() ? &*without_end
         : last.in_flight.empty()            ? nullptr
                                             : &last.in_flight.back();
}

// Unix time where all the recordings are tied to it. Otherwise they are taken to have started together.
__int128 shared_time(const Report& report, const LastMoments& last, int64_t time) {
  const Origin& origin = origin_of(report, last);
  const bool all_tied = std::ranges::all_of(
      report.analysis.origins, [](const Origin& it) { return it.facts.run().has_time_zero_ns(); });
  return __int128{time} + (all_tied ? origin.facts.run().time_zero_ns() : -__int128{origin.zero()});
}

const LastMoments* first_failure(const Report& report) {
  const LastMoments* first = nullptr;
  for (const LastMoments& it : report.profile.processes) {
    if (it.failure && (first == nullptr ||
                       shared_time(report, it, it.failure->start + it.failure->duration) <
                           shared_time(report, *first, first->failure->start + first->failure->duration)))
      first = &it;
  }
  return first;
}

void describe_flight(const LastMoments& last, const Origin& origin, std::vector<std::string>& lines) {
  const std::string since =
      last.last_good_wait ? "since the last wait that succeeded, " + moment_text(*last.last_good_wait, origin)
                          : "before it, with no wait in between";
  const Moment* suspect = suspect_of(last);
  if (suspect == nullptr) return lines.push_back("No kernel was recorded " + since);
  lines.push_back(fmt::format(
      "{} in flight {}",
      counted(last.in_flight_count, "kernel") + (last.in_flight_count == 1 ? " was" : " were"), since));
  lines.push_back(fmt::format("Likely at fault: {} on {}, {}", moment_text(*suspect, origin),
                              track_text(suspect->track, origin.facts),
                              last.in_flight_count == 1 ? "the only one"
                              : suspect->duration < 0   ? "the first that has no end"
                                                        : "the last to run"));
  std::vector<std::string> others;
  for (auto it = last.in_flight.rbegin(); it != last.in_flight.rend() && others.size() < 4; ++it) {
    if (&*it != suspect) others.push_back(fmt::format("{} (#{})", it->name, it->id));
  }
  if (!others.empty())
    lines.push_back(fmt::format("Others in flight, latest first: {}", fmt::join(others, ", ")));
}

bool is_waiting(const LastMoments& last) {
  return !last.failure &&
         std::ranges::any_of(last.open, [](const Moment& it) { return it.role == Role::communication; });
}

const hind::Ending& ending_of(const Report& report, const LastMoments& last) {
  const hind::Facts& facts = origin_of(report, last).facts;
  const auto process = std::ranges::find(facts.process(), last.pid, &hind::Process::pid);
  return process != facts.process().end() && process->has_ending() ? process->ending() : facts.ending();
}

std::string list_text(const Report& report, const std::vector<const LastMoments*>& processes) {
  constexpr size_t kMostListed = 6;
  std::vector<std::string> names;
  for (size_t at = 0; at < std::min(processes.size(), kMostListed); ++at)
    names.push_back(process_text(report, *processes[at]));
  return fmt::format(
      "{}{}", fmt::join(names, ", "),
      processes.size() > kMostListed ? fmt::format(" and {} more", processes.size() - kMostListed) : "");
}

std::optional<Finding> who_stopped(const Report& report, const std::vector<size_t>& run,
                                   std::vector<const LastMoments*> ranks) {
  const auto stop_of = [&](const LastMoments* it) {
    return shared_time(report, *it, it->failure ? it->failure->start : it->last_progress);
  };
  std::ranges::stable_sort(ranks, {}, stop_of);
  std::vector<const LastMoments*> waiting;
  std::vector<const LastMoments*> others;
  for (const LastMoments* it : ranks) (is_waiting(*it) ? waiting : others).push_back(it);
  const auto went_wrong = [&](const LastMoments* it) {
    return it->failure || ending_of(report, *it).has_signal() || ending_of(report, *it).exit_status() != 0;
  };
  if (waiting.empty() && std::ranges::none_of(ranks, went_wrong)) return std::nullopt;

  Finding finding{"first-to-stop", hind::Note::ERROR};
  const auto [fewest, most] = std::ranges::minmax(ranks, {}, &LastMoments::collectives_started);
  if (others.empty()) {
    const std::string absent = absent_ranks(report.analysis.origins, run);
    const std::string cause = absent.empty()
                                  ? "Likely: the ranks called different collectives, or the network failed"
                                  : "Likely: they wait for a rank that left no recording: " + absent;
    finding.title = "Every recorded rank was waiting in a collective";
    finding.evidence = {
        fewest->collectives_started == most->collectives_started
            ? fmt::format("Each had started {}", counted(most->collectives_started, "collective"))
            : fmt::format("{} had started {} and {} had started {}", process_text(report, *fewest),
                          fewest->collectives_started, process_text(report, *most),
                          most->collectives_started),
        cause};
    finding.advice = "Give NCCL's log or PyTorch's flight-recorder dumps to `report`.";
    return finding;
  }

  // A fault outranks a crash, and a crash outranks being told to stop, which is what launchers do to the
  // survivors.
  const auto blame = [&](const LastMoments* it) {
    const int signal = ending_of(report, *it).signal();
    return it->failure ? 3 : !went_wrong(it) ? 0 : signal == SIGTERM || signal == SIGINT ? 1 : 2;
  };
  const LastMoments& first = **std::ranges::max_element(others, {}, blame);
  const Origin& origin = origin_of(report, first);
  const std::string name = process_text(report, first);
  finding.title = fmt::format("Likely, {} stopped first{}", name,
                              waiting.empty() ? "" : " and the others were only waiting for it");
  const std::string ending = ending_text(ending_of(report, first));
  finding.evidence.push_back(
      fmt::format("{} {} at {}{}", name,
                  first.failure ? "had CUDA error " + status_text(first.status) : "last made progress",
                  time_text(origin, first.failure ? first.failure->start : first.last_progress),
                  ending.empty() ? "" : "; its ending: " + ending));
  if (!first.open.empty()) finding.evidence.push_back("It was in " + moment_text(first.open.back(), origin));
  if (first.collectives_started < most->collectives_started)
    finding.evidence.push_back(fmt::format("It had started {}, and {} had started {}",
                                           counted(first.collectives_started, "collective"),
                                           process_text(report, *most), most->collectives_started));
  if (!waiting.empty()) finding.evidence.push_back("Waiting in a collective: " + list_text(report, waiting));
  std::erase(others, &first);
  if (!others.empty()) {
    const auto gap = static_cast<double>(stop_of(others.front()) - stop_of(&first));
    finding.evidence.push_back(fmt::format(
        "Not in a collective either: {}. The first of them stopped {} {}, by the hosts' own clocks",
        list_text(report, others), duration_text(std::abs(gap)), gap < 0 ? "earlier" : "later"));
  }
  finding.places = {{first.origin, {first.last_progress, first.last_progress}}};
  finding.advice = "Start with that rank's output and its machine's logs.";
  return finding;
}

// A stall with no GPU work open. The recorder's note shows that it was recording throughout the silence.
std::optional<Finding> final_silence(const Report& report, const LastMoments& last) {
  const Origin& origin = origin_of(report, last);
  const Interval silence{origin.activity.end, origin.end_of_recording()};
  const bool stalled = origin.has_note("stall");
  const bool ended_well = origin.facts.has_ending() ? !origin.ended_abnormally() : origin.complete();
  if (ended_well || !stalled || last.failure || last.open.empty() || silence.length() < kShortestHang)
    return std::nullopt;
  // A program that is stopped may have last words, but one that printed before that was alive.
  const bool printed = std::ranges::any_of(report.last_lines, [&](const LogLine& it) {
    return it.origin == last.origin && it.source.starts_with("std") &&
           Interval{silence.begin, it.time}.length() > kShortestHang / 2 &&
           Interval{it.time, silence.end}.length() > kShortestHang / 5 &&
           Interval{it.time, silence.end}.length() < kShortestHang;
  });
  const std::string silent = "recorded no work in its last " + duration_text(silence.length());
  const Moment& innermost = last.open.back();
  Finding finding{
      "hang",
      hind::Note::ERROR,
      printed ? "The run " + silent : "Likely, the run had hung: it " + silent,
      {fmt::format("{}{} never ended", prefix_for(report, last), moment_text(innermost, origin))},
      origin.has_note("no-gpu-data")
          ? "The capture has no GPU data to say what it waited for. Start with the code at that place."
          : "No kernel was running. The program was waiting for something else, such as another process "
            "or a file, or was busy on the CPU. Start with the code at that place."};
  if (printed) finding.evidence.emplace_back("It still printed output meanwhile");
  finding.places = {place_of(innermost, last)};
  return finding;
}

}  // namespace

void gpu_fault(const Report& report, std::vector<Finding>& findings) {
  const LastMoments* first = first_failure(report);
  if (first == nullptr) return;
  const Origin& origin = origin_of(report, *first);
  Finding finding{"gpu-fault",
                  hind::Note::ERROR,
                  "CUDA failed with error " + status_text(first->status),
                  {fmt::format("{}The first call to fail was {}", prefix_for(report, *first),
                               moment_text(*first->failure, origin))}};
  finding.places = {place_of(*first->failure, *first)};
  if (const Moment* suspect = suspect_of(*first)) finding.places.push_back(place_of(*suspect, *first));
  if (is_start_up_status(first->status)) {
    finding.advice = "`hindsight doctor` on that machine says what is wrong with its driver or GPU.";
  } else {
    describe_flight(*first, origin, finding.evidence);
    finding.advice =
        "A kernel's fault is reported by whichever call comes next, so that call is seldom to blame. "
        "CUDA_LAUNCH_BLOCKING=1 makes the faulty launch itself fail, and compute-sanitizer finds a bad "
        "access.";
  }
  std::vector<const LastMoments*> later;
  for (const LastMoments& it : report.profile.processes) {
    if (it.failure && &it != first) later.push_back(&it);
  }
  if (!later.empty()) finding.evidence.push_back("Failed later: " + list_text(report, later));
  findings.push_back(std::move(finding));
}

void display_watchdog(const Report& report, std::vector<Finding>& findings) {
  const LastMoments* last = first_failure(report);
  if (last == nullptr) return;
  const Origin& origin = origin_of(report, *last);
  const Moment* kernel = suspect_of(*last);
  const int64_t failed_at = last->failure->start + last->failure->duration;
  const int64_t ran = kernel == nullptr       ? 0
                      : kernel->duration >= 0 ? kernel->duration
                                              : failed_at - kernel->start;

  // Windows resets a GPU after 2 s, and X after a few, and either can report it as a plain failure.
  const bool has_display = std::ranges::any_of(origin.facts.environment(), [](const hind::Setting& it) {
    return (it.key() == "os" && it.value().find("Windows") != std::string::npos) ||
           (it.key() == "gpu.display" &&
            (it.value() == "on" || it.value().find(": on") != std::string::npos));
  });
  const bool certain = last->status == kLaunchTimeout;
  if (!certain &&
      !(last->status == kLaunchFailed && has_display && ran >= 1'900'000'000 && ran <= 12'000'000'000))
    return;
  Finding finding{
      "display-watchdog",
      hind::Note::ERROR,
      certain ? "A kernel ran into the display watchdog" : "Likely, a kernel ran into the display watchdog",
      {certain ? "Error 702 is the driver's report of that"
               : "The GPU may drive a display, and the kernel failed after about the watchdog's limit"},
      "A GPU that drives a display stops kernels after a few seconds. Split the work into shorter kernels, "
      "use a GPU with no display, or raise TdrDelay on Windows."};
  finding.places = {place_of(kernel != nullptr ? *kernel : *last->failure, *last)};
  if (kernel != nullptr)
    finding.evidence.push_back(
        fmt::format("{} had been going for {}", moment_text(*kernel, origin), duration_text(ran)));
  findings.push_back(std::move(finding));
}

void hang(const Report& report, std::vector<Finding>& findings) {
  for (const LastMoments& last : report.profile.processes) {
    const Origin& origin = origin_of(report, last);
    const auto stuck = std::ranges::find_if(
        last.open, [](const Moment& it) { return it.kind == hind::KERNEL || it.role == Role::wait; });
    if (origin.complete() || last.failure || stuck == last.open.end()) continue;
    const int64_t still =
        Interval{std::max(stuck->start, last.last_progress), origin.end_of_recording()}.length();
    if (still < kShortestHang) continue;
    findings.push_back(
        {"hang",
         hind::Note::ERROR,
         fmt::format("Likely, the run had hung: no GPU work finished in its last {}", duration_text(still)),
         {fmt::format("{}{} never ended", prefix_for(report, last), moment_text(*stuck, origin))},
         stuck->role == Role::communication
             ? "A collective waits for every rank, so find the one that did not come."
             : "Look for an endless loop, or a wait for something that never comes, in the oldest unfinished "
               "kernel.",
         std::nullopt,
         {place_of(*stuck, last)}});
    return;
  }
  for (const LastMoments& last : report.profile.processes) {
    if (std::optional<Finding> finding = final_silence(report, last))
      return findings.push_back(std::move(*finding));
  }
}

void first_to_stop(const Report& report, std::vector<Finding>& findings) {
  for (const std::vector<size_t>& run : report.analysis.runs) {
    const std::set<size_t> origins(run.begin(), run.end());
    std::vector<const LastMoments*> ranks;
    for (const LastMoments& it : report.profile.processes) {
      if (origins.contains(it.origin) && (it.rank || it.collectives_started > 0) &&
          it.last_progress != INT64_MIN)
        ranks.push_back(&it);
    }
    // A trace of a window can end with collectives under way, and that is no failure.
    const bool stopped =
        std::ranges::any_of(run, [&](size_t at) { return !report.analysis.origins[at].complete(); }) ||
        std::ranges::any_of(ranks, [](const LastMoments* it) { return it->failure.has_value(); });
    if (ranks.size() < 2 || !stopped) continue;
    if (std::optional<Finding> finding = who_stopped(report, run, std::move(ranks)))
      findings.push_back(std::move(*finding));
  }
}

void unfinished_work(const Report& report, std::vector<Finding>& findings) {
  const Analysis& analysis = report.analysis;
  Finding finding{"unfinished-work", analysis.complete() ? hind::Note::INFO : hind::Note::WARNING};
  for (const LastMoments& last : report.profile.processes) {
    const Origin& origin = origin_of(report, last);
    // A wrapper script hides its children's fate, and open ranges are all that a crashed child leaves.
    const bool fate_unknown = origin.facts.has_ending() &&
                              std::ranges::none_of(origin.facts.process(), [&](const hind::Process& it) {
                                return it.pid() == last.pid && it.has_ending();
                              });
    std::map<std::tuple<bool, int64_t, int64_t>, std::vector<const Moment*>> by_place;
    for (const Moment& it : last.open) {
      by_place[{it.track.device == kMissing, it.track.device,
                it.track.device == kMissing ? it.track.tid : it.track.stream}]
          .push_back(&it);
      if (fate_unknown || (it.kind != hind::RANGE && it.kind != hind::SPAN))
        finding.severity = hind::Note::WARNING;
    }
    for (auto& [place, open] : by_place) {
      // A stream is held up by its oldest work, and a thread by its innermost call.
      const bool on_host = std::get<0>(place);
      if (on_host) std::ranges::reverse(open);
      constexpr size_t kMostNamed = 4;
      std::string line =
          fmt::format("{}On {}: {}", prefix_for(report, last), track_text(open.front()->track, origin.facts),
                      moment_text(*open.front(), origin));
      for (size_t at = 1; at < std::min(open.size(), kMostNamed); ++at)
        line += fmt::format(", {} \"{}\"", on_host ? "inside" : "then", open[at]->name);
      finding.places.push_back(place_of(*open.front(), last));
      finding.evidence.push_back(open.size() > kMostNamed ? line + ", and more" : line);
    }
  }
  int64_t count = 0;
  for (const Origin& origin : analysis.origins)
    count = std::accumulate(origin.unfinished.begin(), origin.unfinished.end(), count);
  if (count == 0) return;
  finding.title = counted(count, "event") + " had not finished when the recording stopped";
  finding.advice = "Tables count these as unfinished and leave them out of the timings.";
  if (finding.severity == hind::Note::WARNING && analysis.complete())
    finding.advice += " A child process may have crashed.";
  findings.push_back(std::move(finding));
}

}  // namespace hindsight
