#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "analyzer/logs/case.h"
#include "analyzer/logs/tables/codes.h"
#include "analyzer/units.h"
#include "formats/facts.h"

namespace hindsight::logs {
namespace {

constexpr std::string_view kTestTheGpu =
    "Test this GPU with `dcgmi diag -r 3`, and see whether the same programs run on another.";

int number_in(std::string_view text, int base = 10) {
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string setting_of(const Case& about, std::string_view key) {
  for (const hind::Setting& setting :
       about.origins[about.episodes.front()->stream->origin].facts.environment()) {
    if (setting.key() == key) return setting.value();
  }
  return "";
}

// The version that was loaded at the time, or else the only one that the machine shows.
std::string driver_of(const Case& about) {
  if (!about.episodes.front()->driver.empty()) return about.episodes.front()->driver;
  if (std::string setting = setting_of(about, "driver_version"); !setting.empty()) return setting;
  Fields seen;
  for (const char* id : {"driver-loaded", "driver-seen"}) {
    for (const Episode* clue : about.clues(id)) seen.add(clue->fields);
  }
  return std::string(seen.all("driver").size() == 1 ? seen.first("driver") : "");
}

std::string toolkit_of(const Case& about) {
  if (!about.fields.first("toolkit").empty()) return std::string(about.fields.first("toolkit"));
  if (const int number = number_in(setting_of(about, "cuda_runtime_version")); number > 0)
    return cuda_version_text(number);
  const std::vector<const Episode*> clues = about.clues("toolkit-seen");
  return std::string(clues.empty() ? "" : clues.back()->fields.first("toolkit"));
}

void blame(Problem& problem, Culprit culprit, Confidence confidence, std::string reason) {
  problem.culprit = culprit;
  problem.confidence = confidence;
  problem.evidence.insert(problem.evidence.begin(), std::move(reason));
}

// A bug follows its program from GPU to GPU, and a bad GPU fails whatever runs on it.
void judge_program_faults(Case& about) {
  Problem& problem = about.problem;
  const size_t gpus = problem.gpus.size();
  const size_t programs = about.fields.all("program").size();
  if (gpus > 1 && programs <= 1) {
    blame(problem, Culprit::program, Confidence::likely,
          fmt::format("{} on {} GPUs, which points to a bug in the application or a library that it uses.",
                      programs == 1 ? "The same program faulted" : "It happened", gpus));
  } else if (gpus > 1) {
    blame(problem, Culprit::program, Confidence::possible,
          "Several programs faulted on several GPUs, so suspect a library or the driver that they share.");
  } else if (programs > 1) {
    blame(problem, Culprit::hardware, programs > 2 ? Confidence::likely : Confidence::possible,
          "Different programs faulted on this one GPU, which points to the GPU.");
    problem.advice = kTestTheGpu;
  } else if (problem.incidents > 1 && about.fields.all("unit").size() == 1) {
    blame(problem, Culprit::hardware, Confidence::possible,
          fmt::format("Every fault was in the same part of the GPU ({}).", about.fields.first("unit")));
    problem.advice += fmt::format(" {}", kTestTheGpu);
  }
}

void judge_xid(Case& about) {
  Problem& problem = about.problem;
  if (about.rule.id == "xid-program") judge_program_faults(about);
  if (about.rule.id == "xid-lost" && problem.gpus.size() > 1)
    problem.evidence.emplace_back(
        "Several GPUs were lost, so suspect what they share: power or a PCIe switch.");
  const std::string driver = driver_of(about);
  if (const std::string_view fix = known_fix(number_in(about.fields.first("code")), driver); !fix.empty())
    problem.evidence.push_back(fmt::format("The driver is {}. {}", driver, fix));
  if (about.rule.id == "xid-recovery" && about.fields.all("action") == std::vector<std::string>{"None"}) {
    problem.severity = hind::Note::INFO;
    problem.advice = "Nothing needs doing.";
  }
  for (const Episode* effect : about.effects) {
    const std::vector<std::string>& actions = effect->fields.all("action");
    if (actions.empty() || actions.back() == "None") continue;
    problem.advice = fmt::format("The driver itself says: {}. {}", actions.back(), problem.advice);
    break;
  }
}

void judge_repeats(Case& about) {
  constexpr int64_t kManyLines = 20;
  constexpr int64_t kManyIncidents = 3;
  int64_t lines = 0;
  for (const Episode* episode : about.episodes) lines += episode->lines;
  if (lines < kManyLines && about.problem.incidents < kManyIncidents) return;
  about.problem.severity = hind::Note::WARNING;
  about.problem.evidence.emplace_back("It keeps coming back, so the link or part deserves a check.");
}

std::set<int> ranks_of(const Case& about) {
  std::set<int> ranks;
  for (const std::string& rank : about.fields.all("rank")) ranks.insert(number_in(rank));
  return ranks;
}

void name_silent_ranks(Case& about) {
  constexpr int kMostRanks = 1 << 20;
  const std::set<int> reported = ranks_of(about);
  if (about.fields.first("sequence") == "1") {
    about.problem.evidence.emplace_back(
        "Nothing had completed before it, so a slow start is a candidate: a rank that was still loading or "
        "compiling.");
  }
  if (reported.empty() || about.fields.has_more("rank")) return;
  int size = static_cast<int>(about.origins[about.episodes.front()->stream->origin].facts.run().world_size());
  for (const Episode* clue : about.clues("job-size")) {
    for (const std::string& ranks : clue->fields.all("ranks")) size = std::max(size, number_in(ranks));
  }
  const bool size_known = size > *reported.rbegin();
  std::vector<std::string> silent;
  for (int rank = 0; rank < std::min(size_known ? size : *reported.rbegin(), kMostRanks); ++rank) {
    if (!reported.contains(rank)) silent.push_back(std::to_string(rank));
  }
  if (silent.empty() && size_known) {
    about.problem.advice =
        "Every rank reported, so suspect the network, or ranks that call different collectives.";
  } else if (!silent.empty()) {
    about.problem.evidence.push_back(fmt::format(
        "Did not report in these logs: rank{} {}{}.", silent.size() > 1 ? "s" : "", list_text(silent),
        size_known ? "" : fmt::format(", and any above {}", *reported.rbegin())));
  }
}

// Whether a bridge of lspci's is a switch with redirection on, and has the GPU on a bus below it.
bool redirects(const Episode& bridge, const Episode& gpu) {
  static constexpr std::array kSwitches{"PLX", "PEX", "Switch", "Broadcom", "Microchip", "PMC", "Mellanox"};
  const std::string_view name = bridge.fields.first("name");
  const int bus = gpu.gpu.size() < 7 ? -1 : number_in(std::string_view(gpu.gpu).substr(5, 2), 16);
  return bridge.fields.first("redirect") == "+" &&
         pci_slot(bridge.key).substr(0, 4) == gpu.gpu.substr(0, 4) &&
         bus >= number_in(bridge.fields.first("first"), 16) &&
         bus <= number_in(bridge.fields.first("last"), 16) &&
         std::ranges::any_of(kSwitches,
                             [&](const char* it) { return name.find(it) != std::string_view::npos; });
}

void look_for_acs(Case& about) {
  const std::vector<const Episode*> gpus = about.clues("pci-gpu");
  for (const Episode* bridge : about.clues("pci-acs")) {
    const auto gpu = std::ranges::find_if(gpus, [&](const Episode* it) { return redirects(*bridge, *it); });
    if (gpu == gpus.end()) continue;
    Problem& problem = about.problem;
    problem.id = "acs-blocks-gpudirect";
    problem.title = "ACS redirect on a PCIe switch probably breaks NCCL's GPUDirect transfers";
    problem.gpus = {(*gpu)->gpu};
    blame(problem, Culprit::setup, Confidence::likely,
          fmt::format("The switch port {} above GPU {} has ACS redirect on, and an RDMA transfer failed.",
                      bridge->key, (*gpu)->gpu));
    problem.advice =
        "Confirm it by retesting with ACS off on that switch, in the BIOS or with setpci. Do that only on "
        "bare "
        "metal: virtual machines need ACS.";
    about.cite(*bridge);
    return;
  }
}

}  // namespace

void add_computed_fields(Case& about) {
  Fields& fields = about.fields;
  const std::vector<std::string>& gpus = about.problem.gpus;
  constexpr size_t kMostNamed = 4;
  fields.set("gpus", gpus.empty()               ? "a GPU"
                     : gpus.size() > kMostNamed ? counted(std::ssize(gpus), "GPU")
                                                : (gpus.size() == 1 ? "GPU " : "GPUs ") + list_text(gpus));
  fields.add("code", about.episodes.front()->key);
  if (about.rule.id.starts_with("sxid")) {
    Fields switches;
    for (const std::string& address : fields.all("switch")) switches.add("switch", pci_slot(address) + ".0");
    const std::vector<std::string>& all = switches.all("switch");
    fields.set("switch",
               (all.size() == 1 ? "switch " : "switches ") + list_text(all, fields.has_more("switch")));
  }
  if (about.rule.id != "nccl-timeout") return;
  std::vector<std::string> ranks;
  for (const int rank : ranks_of(about)) ranks.push_back(std::to_string(rank));
  fields.set("Ranks", ranks.empty() ? "A rank" : (ranks.size() == 1 ? "Rank " : "Ranks ") + list_text(ranks));
  const std::string sequence(fields.first("sequence"));
  fields.set("collective", sequence.empty()  ? "a collective"
                           : sequence == "1" ? "the first collective"
                                             : "collective " + sequence);
}

void refine(Case& about) {
  const std::string_view id = about.rule.id;
  if (about.episodes.front()->is_xid()) judge_xid(about);
  if (lists("pcie-corrected xid-nvlink-non-fatal host-memory-corrected", id)) judge_repeats(about);
  if (id == "nccl-timeout") name_silent_ranks(about);
  if (id == "nccl-rdma-error") look_for_acs(about);
  if (id.starts_with("sxid") && about.problem.incidents == 1 &&
      about.fields.first("switch").starts_with("switches"))
    about.problem.evidence.emplace_back("They came together, so this is one incident with one cause.");
  if (lists("cuda-driver-too-old cuda-ptx-too-new cuda-forward-compatibility profiler-newer-than-driver",
            id)) {
    if (std::string text = compatibility_text(driver_of(about), toolkit_of(about)); !text.empty())
      about.problem.evidence.push_back(std::move(text));
  }
  // A profiler says once or twice that it is trying, even when all is well.
  constexpr int64_t kTriesThatAreNormal = 2;
  const Episode& first = *about.episodes.front();
  if (id == "profiler-cannot-connect" && first.lines <= kTriesThatAreNormal &&
      first.text.find("ing ") != std::string::npos)
    about.problem.severity = hind::Note::INFO;
}

}  // namespace hindsight::logs
