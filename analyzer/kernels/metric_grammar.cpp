#include "analyzer/kernels/metric_grammar.h"

#include <algorithm>
#include <array>
#include <span>

#include "formats/ascii.h"

namespace hindsight {
namespace {

using Phrase = std::pair<std::string_view, std::string_view>;

constexpr auto kPlaces = std::to_array<Phrase>({{"sm", "SM"},
                                                {"smsp", "SM scheduler"},
                                                {"l1tex", "L1 cache"},
                                                {"tex", "L1 cache"},
                                                {"lts", "L2 slice"},
                                                {"ltc", "L2 cache"},
                                                {"dram", "DRAM channel"},
                                                {"fbpa", "Memory controller"},
                                                {"gpc", "SM cluster"},
                                                {"tpc", "SM pair"},
                                                {"gpu", "GPU"},
                                                {"gcc", "Shared constant cache"},
                                                {"idc", "Indexed constant cache"},
                                                {"pcie", "PCIe"},
                                                {"nvlrx", "NVLink receiver"},
                                                {"nvltx", "NVLink sender"},
                                                {"launch", "Launch"},
                                                {"sass", "Machine code"},
                                                {"derived", "Worked out by the profiler"},
                                                {"profiler", "The profiler itself"}});

// Where one begins another, the longer comes first.
constexpr auto kWords = std::to_array<Phrase>({{"thread_inst", "thread instructions"},
                                               {"inst", "warp instructions"},
                                               {"pred_on_any", "with any thread predicated on"},
                                               {"pred_off_all", "with all threads predicated off"},
                                               {"pred_on", "(predicated on)"},
                                               {"cycles_active", "cycles with work"},
                                               {"cycles_elapsed", "elapsed cycles"},
                                               {"lookup_hit", "that hit"},
                                               {"lookup_miss", "that missed"},
                                               {"pipe_lsu", "in the load and store pipe"},
                                               {"pipe_xu", "in the special function pipe"},
                                               {"pipe_cbu", "in the branch pipe"},
                                               {"pipe_adu", "in the address pipe"},
                                               {"mem_global", "for global memory"},
                                               {"mem_local", "for local memory"},
                                               {"mem_shared", "for shared memory"},
                                               {"mem_lg", "for local and global memory"},
                                               {"mem", "memory"},
                                               {"srcunit_tex", "from L1"},
                                               {"srcunit", "from"},
                                               {"srcnode", "from"},
                                               {"aperture", "in the memory of"},
                                               {"sysmem", "the host"},
                                               {"l1tex2xbar", "L1-to-L2"},
                                               {"xbar2l1tex", "L2-to-L1"},
                                               {"lts2xbar", "outgoing"},
                                               {"xbar2lts", "incoming"},
                                               {"ld", "loads"},
                                               {"st", "stores"},
                                               {"atom", "atomics"},
                                               {"red", "reductions"},
                                               {"ldgsts", "asynchronous copies"},
                                               {"ldsm", "matrix loads"},
                                               {"wavefronts", "passes"},
                                               {"pcsamp", "sampled"},
                                               {"op", "of"},
                                               {"sol", "throughput"},
                                               {"sass", ""},
                                               {"t", ""},
                                               {"m", ""},
                                               {"d", ""}});

constexpr auto kRollups = std::to_array<Phrase>({{".sum", "summed over all"},
                                                 {".avg", "mean of all"},
                                                 {".min", "least of all"},
                                                 {".max", "greatest of all"}});

constexpr auto kSuffixes =
    std::to_array<Phrase>({{".pct_of_peak_sustained_elapsed", "as a share of its peak over the launch"},
                           {".pct_of_peak_sustained_active", "as a share of its peak while it had work"},
                           {".peak_sustained_elapsed", "the most that is possible"},
                           {".peak_sustained", "the most that is possible in a cycle"},
                           {".per_second", "each second"},
                           {".per_cycle_active", "in each cycle with work"},
                           {".per_cycle_elapsed", "in each cycle"},
                           {".max_rate", "the greatest possible value"}});

// The first that occurs in a name is what it counts.
constexpr auto kCounted = std::to_array<Phrase>({{"launch__occupancy_limit_", "blocks"},
                                                 {"launch__shared_mem_", "B"},
                                                 {"launch__registers_", "registers"},
                                                 {"gpu__time_", "ns"},
                                                 {"pcsamp_warps", "samples"},
                                                 {"bytes", "B"},
                                                 {"cycles", "cycles"},
                                                 {"conflicts", "conflicts"},
                                                 {"wavefronts", "wavefronts"},
                                                 {"sectors", "sectors"},
                                                 {"requests", "requests"},
                                                 {"transactions", "transactions"},
                                                 {"thread_inst", "thread instructions"},
                                                 {"inst_", "warp instructions"},
                                                 {"ops_path", "FLOP"},
                                                 {"warps", "warps"}});

std::string_view first_in(std::string_view name, std::span<const Phrase> phrases) {
  const auto found =
      std::ranges::find_if(phrases, [&](const Phrase& it) { return contains(name, it.first); });
  return found == phrases.end() ? "" : found->second;
}

std::string in_words(std::string_view quantity) {
  std::string text;
  while (!quantity.empty()) {
    const auto* known = std::ranges::find_if(kWords, [&](const Phrase& it) {
      return quantity.starts_with(it.first) &&
             (quantity.size() == it.first.size() || quantity[it.first.size()] == '_');
    });
    const std::string_view plain = quantity.substr(0, quantity.find('_'));
    const auto [from, to] = known != kWords.end() ? *known : Phrase(plain, plain);
    if (!to.empty()) text.append(" ").append(to);
    quantity.remove_prefix(std::min(from.size() + 1, quantity.size()));
  }
  return text;
}

std::string meaning_in_words(std::string_view name, std::string_view instance) {
  const size_t split = name.find("__");
  const auto* place = std::ranges::find(kPlaces, name.substr(0, split), &Phrase::first);
  if (split == name.npos || place == kPlaces.end()) return "";
  const std::string_view rest = name.substr(split + 2);
  std::string text = std::string(place->second) + ":" + in_words(rest.substr(0, rest.find('.')));
  for (const std::string_view part : {instance, first_in(rest, kRollups), first_in(rest, kSuffixes)}) {
    if (!part.empty()) text.append(", ").append(part);
  }
  return text;
}

}  // namespace

void describe_by_name(Metric& metric) {
  std::string_view name = metric.name;
  std::string_view instance;
  if (const size_t open = name.find('['); open != name.npos && name.ends_with(']')) {
    instance = name.substr(open + 1, name.size() - open - 2);
    name = name.substr(0, open);
  }
  metric.meaning = meaning_in_words(name, instance);
  if (name == "sass__inst_executed_per_opcode" && !instance.empty()) {
    metric.topic = Topic::opcodes;
    metric.label = std::string(instance) + " instructions";
  }

  const std::string counted(first_in(name, kCounted));
  metric.weight = Weight::time;
  if (contains(name, ".pct") || name.ends_with("_pct") || name.ends_with("_efficiency")) {
    metric.unit = "%";
  } else if (name.ends_with(".ratio") || name.ends_with(".max_rate")) {
    metric.unit = "ratio";
  } else if (name.ends_with(".per_second") || name.ends_with("_per_sec")) {
    metric.unit = counted == "cycles" ? "Hz" : counted + "/s";
  } else if (contains(name, ".per_cycle") || name.ends_with("_cycle") || name.ends_with(".peak_sustained")) {
    metric.unit = counted + "/cycle";
  } else {
    metric.unit = counted;
    metric.weight = Weight::launch;
  }
}

}  // namespace hindsight
