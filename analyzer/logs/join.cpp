#include "analyzer/logs/join.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "analyzer/logs/episodes.h"
#include "analyzer/logs/run_clock.h"

namespace hindsight::logs {
namespace {

// The recorder holds a kernel message's time between two of its readings.
constexpr int64_t kReadingPeriod = 20'000'000;

// The time of one boot, worked out at different moments, differs by steps of the system clock.
constexpr int64_t kSameBoot = 10 * kSecond;

int64_t pid_of(const Episode& episode) {
  const std::string_view text = episode.fields.first("pid");
  int64_t pid = kMissing;
  std::from_chars(text.data(), text.data() + text.size(), pid);
  return pid;
}

bool has_process(const hind::Facts& facts, int64_t pid) {
  return pid != kMissing && std::ranges::count(facts.process(), pid, &hind::Process::pid) > 0;
}

// The recording's entry for the GPU at this address, or with this UUID.
const hind::Device* device_in(const hind::Facts& facts, const Episode& fault, std::string_view uuid) {
  const auto found = std::ranges::find_if(facts.device(), [&](const hind::Device& it) {
    if (!uuid.empty() && it.has_uuid()) return it.uuid() == uuid;
    if (fault.gpu.empty()) return it.ordinal() == fault.device && !has_process(facts, it.pid());
    return pci_slot(it.pci_bus()) == fault.gpu;
  });
  return found == facts.device().end() ? nullptr : &*found;
}

// Processes number the same GPU differently, and the launcher numbers it as NVML does.
int64_t ordinal_in(const hind::Facts& facts, const hind::Device& gpu, int64_t pid) {
  const hind::Device* best = &gpu;
  const auto fit = [&](const hind::Device& it) {
    return it.pid() == pid ? 2 : has_process(facts, it.pid()) ? 1 : 0;
  };
  for (const hind::Device& device : facts.device()) {
    const bool same = gpu.has_uuid() ? device.uuid() == gpu.uuid() : device.pci_bus() == gpu.pci_bus();
    if (same && fit(device) > fit(*best)) best = &device;
  }
  return best->ordinal();
}

std::string_view uuid_of(const Episode& fault, const std::deque<Episode>& episodes) {
  for (const Episode& clue : episodes) {
    if (clue.rule->id == "gpu-uuid" && clue.gpu == fault.gpu && clue.stream->origin == fault.stream->origin &&
        clue.stream->file == fault.stream->file && may_share_machine(clue, fault)) {
      return clue.fields.first("uuid");
    }
  }
  return "";
}

struct Attempt {
  std::optional<GpuIncident> incident;
  std::string_view refusal;
};

std::optional<Placing> place_fault(const Episode& fault, const RunClock& log, const RunClock& recording,
                                   bool names_the_run) {
  if (&log == &recording) return Placing{fault.first.own_ns.value_or(0), kReadingPeriod};
  // An uptime says nothing across boots.
  const auto log_boot = log.boot_time();
  const auto run_boot = recording.boot_time();
  const bool boots_known = log_boot && run_boot && fault.period == Period::current;
  const bool same_boot = boots_known && std::abs(*log_boot - *run_boot) < kSameBoot;
  for (const LogTime& time : {fault.first, fault.last}) {
    if (!time.unix_ns && boots_known && !same_boot) continue;
    std::optional<Placing> placing = recording.place(time, names_the_run);
    if (!placing) continue;
    if (!time.unix_ns && !same_boot) placing->assumptions.emplace_back(kSameBootAssumed);
    return placing;
  }
  return std::nullopt;
}

Attempt join(const Episode& fault, std::string_view uuid, const std::vector<Origin>& origins,
             const std::vector<RunClock>& clocks, size_t at) {
  const hind::Facts& facts = origins[at].facts;
  const hind::Device* device = device_in(facts, fault, uuid);
  const bool same_uuid = device != nullptr && !uuid.empty() && device->uuid() == uuid;
  const bool hosts_known = !fault.host.empty() && !facts.run().host().empty();
  // A container has a host name of its own, but the same GPU.
  if (hosts_known && !same_host(fault.host, facts.run().host()) && !same_uuid)
    return {{}, "it is from another host"};
  const int64_t pid = has_process(facts, pid_of(fault)) ? pid_of(fault) : kMissing;
  std::optional<Placing> placing =
      place_fault(fault, clocks[fault.stream->origin], clocks[at], pid != kMissing);
  if (!placing) return {{}, fault.first.known() ? "it is from another time" : "its line has no time"};
  const auto is_identified = [&](const hind::Device& it) {
    return it.has_pci_bus() || (!uuid.empty() && it.has_uuid());
  };
  if (device == nullptr && !fault.gpu.empty() && std::ranges::any_of(facts.device(), is_identified))
    return {{}, "it is on a GPU that the recording does not have"};
  if (!hosts_known && !same_uuid && pid == kMissing && fault.stream->origin != at)
    placing->assumptions.emplace_back(
        "The log and the recording do not both name a host, and were taken to share one.");

  GpuIncident incident{at, placing->time, placing->uncertainty_ns, pid};
  if (device != nullptr) {
    incident.ordinal = ordinal_in(facts, *device, pid);
    incident.uuid = device->uuid();
  }
  incident.problem_id = fault.id();
  const std::string gpu = incident.ordinal != kMissing ? "GPU " + std::to_string(incident.ordinal)
                          : fault.gpu.empty()          ? "a GPU"
                                                       : "GPU " + fault.gpu;
  incident.text = fault.is_xid()                    ? fmt::format("Xid {} on {}", fault.key, gpu)
                  : fault.rule->id == "windows-tdr" ? "A driver reset by Windows"
                                                    : "The loss of " + gpu;
  incident.assumptions = std::move(placing->assumptions);
  return {std::move(incident)};
}

}  // namespace

bool is_gpu_fault(const Episode& episode) {
  return episode.is_xid() || lists("gpu-off-bus windows-tdr", episode.rule->id);
}

bool is_during(const Episode& episode, const RunClock& log, const Origin& recording, const RunClock& clock) {
  return place_fault(episode, log, clock, has_process(recording.facts, pid_of(episode))).has_value();
}

void join_to_recordings(const std::deque<Episode>& episodes, const std::vector<Origin>& origins,
                        std::vector<GpuIncident>& joined, std::set<Unjoined>& not_joined) {
  if (std::ranges::all_of(origins, &Origin::is_logs)) return;
  const std::vector<RunClock> clocks(origins.begin(), origins.end());
  for (const Episode& fault : episodes) {
    const bool follows_a_fault = fault.cause != nullptr && fault.cause->is_xid();
    if (!is_gpu_fault(fault) || follows_a_fault) continue;
    const std::string_view uuid = uuid_of(fault, episodes);
    const size_t before = joined.size();
    std::string_view refusal;
    for (size_t at = 0; at < origins.size(); ++at) {
      if (origins[at].is_logs() || (fault.stream->is_recorded() && fault.stream->origin != at)) continue;
      Attempt attempt = join(fault, uuid, origins, clocks, at);
      if (attempt.incident) joined.push_back(std::move(*attempt.incident));
      refusal = attempt.refusal;
    }
    if (joined.size() > before || fault.stream->is_recorded()) continue;
    not_joined.insert(
        {fault.id(),
         fmt::format("{} in {} was not joined to a recording: {}.",
                     fault.is_xid() ? "Xid " + fault.key : "A GPU fault",
                     cited_file(origins[fault.stream->origin].file, fault.stream->file), refusal),
         fault.first.known()});
  }
  std::ranges::stable_sort(joined, {}, [](const GpuIncident& it) { return std::pair(it.origin, it.time); });
}

}  // namespace hindsight::logs
