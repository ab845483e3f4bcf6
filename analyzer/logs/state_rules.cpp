// Rules about the state of GPUs, as nvidia-smi, NVML, lspci and DCGM gave it.

#include <fmt/format.h>

#include "analyzer/logs/state_rows.h"

namespace hindsight {
namespace {

constexpr auto kError = hind::Note::ERROR;
constexpr auto kWarning = hind::Note::WARNING;
constexpr auto kInfo = hind::Note::INFO;
constexpr size_t kMostCitations = 4;
constexpr size_t kMostNamedInTitle = 2;

// Everything that one input says of one GPU.
class GpuRows {
 public:
  using Found = std::vector<const StateRow*>;

  void add(const StateRow& row) { by_field_[row.field].push_back(&row); }

  template <class Test>
  Found where(const std::string& field, Test test) const {
    Found found;
    if (const auto rows = by_field_.find(field); rows != by_field_.end())
      std::ranges::copy_if(rows->second, std::back_inserter(found),
                           [&](const StateRow* row) { return test(*row); });
    return found;
  }

  Found all(const std::string& field) const {
    return where(field, [](const StateRow&) { return true; });
  }
  Found above_zero(const std::string& field) const {
    return where(field, [](const StateRow& row) { return row.number() > 0; });
  }
  Found saying(const std::string& field, std::initializer_list<std::string_view> values) const {
    return where(field, [&](const StateRow& row) { return std::ranges::count(values, row.value) > 0; });
  }

  // nvidia-smi gives each reason a line, and NVML a bit.
  Found slowed(const std::string& field, int64_t bits) const {
    const Found found = saying(field, {"Active"});
    return !found.empty() ? found : where("slowdown_mask", [&](const StateRow& row) {
      return row.number() > 0 && (row.number() & bits) != 0;
    });
  }

  int64_t most(const std::string& field) const {
    int64_t most = kMissing;
    for (const StateRow* row : all(field)) most = std::max(most, row->number());
    return most;
  }

 private:
  std::map<std::string, Found> by_field_;
};

using Found = GpuRows::Found;

Found operator+(Found first, const Found& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// `context` is cited only if there is a `sign`.
Found with(const Found& sign, const Found& context) { return sign.empty() ? sign : sign + context; }

// Unless the first is empty, it explains the second.
Found unless(const Found& explanation, const Found& sign) { return explanation.empty() ? sign : Found(); }

Found thermal(const GpuRows& gpu) { return gpu.slowed("thermal_slowdown", 32 | 64); }
Found braked(const GpuRows& gpu) { return gpu.slowed("power_brake", 128); }

bool is_cool(const GpuRows& gpu) {
  constexpr int64_t kCoolMemory = 70;
  const int64_t hottest = gpu.most("temperature_c");
  return hottest > 0 && hottest <= kCoolGpu && gpu.most("memory_temperature_c") <= kCoolMemory;
}

// The flag, with the temperatures if it is clear which go with it.
Found thermal_if(const GpuRows& gpu, bool applies) {
  const Found readings = gpu.all("temperature_c");
  return with(applies ? thermal(gpu) : Found(),
              readings.size() == 1 ? readings + gpu.all("memory_temperature_c") : Found());
}

Found retired_to_the_limit(const GpuRows& gpu) {
  constexpr int64_t kReplaceAtPages = 60;
  // A reading is two neighbouring rows, for single-bit and double-bit errors. A file may hold many readings.
  const Found rows = gpu.above_zero("pages_retired");
  int64_t total = 0;
  for (const StateRow* row : rows) {
    if (row - rows.front() < 2) total += std::min(row->number(), kReplaceAtPages);
  }
  return total >= kReplaceAtPages ? rows : Found();
}

// A slot that is wired with fewer lanes is common, in clouds too. A lower speed is how an idle GPU saves
// power.
Found narrow_link(const GpuRows& gpu, bool badly) {
  const int64_t width = gpu.most("pcie_width");
  const int64_t widest = gpu.most("pcie_max_width");
  const int64_t port = gpu.most("pcie_port_width");
  if (width <= 0 || width >= widest || (port > 0 ? width < port : width <= widest / 4) != badly) return {};
  return {gpu.all("pcie_width").front(), gpu.all("pcie_max_width").front()};
}

struct StateRule {
  const char* id;
  hind::Note::Severity severity;
  Culprit culprit;
  Confidence confidence;
  const char* title;
  const char* advice;
  Found (*find)(const GpuRows&);
};

const std::vector<StateRule> kRules{
    {"gpu-not-responding", kError, Culprit::hardware, Confidence::likely,
     "A GPU no longer answers on the PCIe bus",
     "Restart the machine, then check the GPU's power, cooling and seat in its slot.",
     [](const GpuRows& gpu) { return gpu.all("lost"); }},
    {"row-remap-failed", kError, Culprit::hardware, Confidence::certain,
     "A faulty memory row could not be remapped",
     "Take the GPU out of service and ask its vendor for a diagnostic and a replacement.",
     [](const GpuRows& gpu) {
       return with(gpu.saying("remap_failed", {"Yes", "1"}), gpu.above_zero("rows_remapped"));
     }},
    {"memory-worn-out", kError, Culprit::hardware, Confidence::likely,
     "GPU memory has had more faults than it can work around",
     "Take the GPU out of service and ask its vendor for a diagnostic and a replacement.",
     [](const GpuRows& gpu) { return gpu.saying("beyond_repair", {"Yes"}) + retired_to_the_limit(gpu); }},
    {"ecc-uncorrected", kError, Culprit::hardware, Confidence::certain,
     "GPU memory has had uncorrectable ECC errors since the driver was loaded",
     "Distrust results from that time. Reset the GPU, check its remapped rows, and replace it if errors "
     "return.",
     [](const GpuRows& gpu) { return gpu.above_zero("ecc_uncorrected"); }},
    {"row-remap-pending", kWarning, Culprit::hardware, Confidence::certain, "A memory row remap is pending",
     "Stop the GPU's work and reset it (`nvidia-smi -r`) or reboot. The faulty row is in use until then.",
     [](const GpuRows& gpu) {
       return with(gpu.saying("remap_pending", {"Yes", "1"}), gpu.above_zero("rows_remapped"));
     }},
    {"memory-repair-pending", kWarning, Culprit::hardware, Confidence::certain,
     "Faulty memory is waiting to be retired or repaired", "Stop the GPU's work, and reset it or reboot.",
     [](const GpuRows& gpu) {
       return with(gpu.saying("retirement_pending", {"Yes"}) + gpu.saying("repair_pending", {"Yes"}),
                   gpu.above_zero("pages_retired"));
     }},
    {"gpu-needs-recovery", kError, Culprit::unknown, Confidence::possible,
     "The driver asks for a GPU reset or a reboot",
     "Do what the line names. The kernel's Xid messages say what led to it.",
     [](const GpuRows& gpu) {
       return unless(
           gpu.saying("remap_pending", {"Yes", "1"}),
           gpu.saying("reset_required", {"Yes"}) +
               gpu.where("recovery_action", [](const StateRow& row) { return row.value != "None"; }));
     }},
    {"gpu-unreadable", kWarning, Culprit::unknown, Confidence::possible,
     "nvidia-smi cannot read some of a GPU's fields, so the GPU needs attention",
     "Those readings are unknown. Look for Xid messages in the kernel's log, and reset the GPU or reboot. If "
     "it "
     "returns, have the GPU and its fan checked.",
     [](const GpuRows& gpu) { return gpu.all("unreadable"); }},
    {"power-brake", kWarning, Culprit::hardware, Confidence::likely,
     "An external power brake is slowing the GPU: the chassis is asking it to draw less",
     "Check the server's power supplies, their feeds and the BMC's power cap and event log.", braked},
    {"thermal-slowdown", kWarning, Culprit::hardware, Confidence::likely,
     "Thermal slowdown: the GPU is too hot for its clocks",
     "Check the airflow, fans and heat sink of this GPU. Timings taken meanwhile are too slow.",
     [](const GpuRows& gpu) { return thermal_if(gpu, !is_cool(gpu)); }},
    {"thermal-slowdown", kWarning, Culprit::hardware, Confidence::possible,
     "The thermal slowdown flag is set although the GPU is cool, and a power brake is active",
     "The readings show no overheating, so deal with the power brake first. If the flag outlasts it, reset "
     "the GPU and have its sensors checked.",
     [](const GpuRows& gpu) { return thermal_if(gpu, is_cool(gpu) && !braked(gpu).empty()); }},
    {"thermal-slowdown", kWarning, Culprit::hardware, Confidence::possible,
     "The thermal slowdown flag is set although the GPU is cool",
     "The readings show no overheating. Read them again under load: if the flag stays and the clocks are "
     "low, suspect a sensor, or a hot spot that the readings miss.",
     [](const GpuRows& gpu) { return thermal_if(gpu, is_cool(gpu) && braked(gpu).empty()); }},
    {"hardware-slowdown", kWarning, Culprit::hardware, Confidence::possible,
     "Hardware slowdown is cutting the GPU's clocks",
     "Read it again, since a change of clocks can show this briefly. If it stays, check cooling and power.",
     [](const GpuRows& gpu) {
       return unless(thermal(gpu) + braked(gpu), gpu.slowed("hardware_slowdown", 8));
     }},
    {"fabric-not-ready", kError, Culprit::setup, Confidence::likely,
     "The GPU has not joined the NVLink fabric",
     "CUDA cannot start until it has. Check that Fabric Manager is running and has the driver's version.",
     [](const GpuRows& gpu) {
       return gpu.saying("fabric_state", {"Not Started", "In Progress"}) +
              gpu.where("fabric_status", [](const StateRow& row) { return row.value != "Success"; });
     }},
    {"fabric-degraded", kWarning, Culprit::hardware, Confidence::possible, "The NVLink fabric is degraded",
     "Check `nvidia-smi nvlink --status` and Fabric Manager's log for links that are down.",
     [](const GpuRows& gpu) {
       return gpu.saying("fabric_health", {"Degraded", "Unhealthy", "Limited Capacity"}) +
              gpu.saying("fabric_route_unhealthy", {"True"});
     }},
    {"pcie-link-narrow", kWarning, Culprit::hardware, Confidence::possible,
     "The PCIe link has far fewer lanes than it could",
     "Copies to and from the GPU are slower in proportion. If it stays so under load, check the slot and "
     "riser, and "
     "reseat the card.",
     [](const GpuRows& gpu) { return narrow_link(gpu, true); }},
    {"pcie-error-count", kWarning, Culprit::hardware, Confidence::likely,
     "The GPU's PCIe link has had uncorrected errors",
     "Look for AER messages in the kernel's log. If the count grows, reseat the card and check its riser.",
     [](const GpuRows& gpu) { return gpu.above_zero("pcie_uncorrected"); }},
    {"gpu-on-nouveau", kWarning, Culprit::setup, Confidence::certain,
     "The nouveau driver holds the GPU, so CUDA cannot use it",
     "Blacklist nouveau, rebuild the initramfs and reboot.",
     [](const GpuRows& gpu) { return gpu.saying("bound_driver", {"nouveau"}); }},
    {"pcie-link-reduced", kInfo, Culprit::setup, Confidence::likely,
     "The PCIe link has fewer lanes than the GPU supports",
     "Many slots and cloud machines are built so. It matters only if copies to and from the GPU are the "
     "limit.",
     [](const GpuRows& gpu) { return narrow_link(gpu, false); }},
    {"power-limited", kInfo, Culprit::setup, Confidence::certain,
     "The GPU is at its power limit, which lowers its clocks",
     "That is normal under heavy load. Compare timings only at the same limit.",
     [](const GpuRows& gpu) { return gpu.slowed("power_cap", 4); }},
    {"memory-faults-in-the-past", kInfo, Culprit::hardware, Confidence::certain,
     "GPU memory has had faults in the past, and no repair is outstanding", "Watch whether the counts grow.",
     [](const GpuRows& gpu) {
       return unless(gpu.above_zero("ecc_uncorrected") + gpu.saying("remap_pending", {"Yes", "1"}) +
                         gpu.saying("remap_failed", {"Yes", "1"}) +
                         gpu.saying("retirement_pending", {"Yes"}) + gpu.saying("repair_pending", {"Yes"}) +
                         gpu.saying("beyond_repair", {"Yes"}) + retired_to_the_limit(gpu),
                     gpu.above_zero("ecc_uncorrected_ever") + gpu.above_zero("rows_remapped") +
                         gpu.above_zero("pages_retired"));
     }},
};

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (!item.empty() && std::ranges::count(list, item) == 0) list.push_back(item);
}

// One problem for all the GPUs that show it. Each is cited once before any is cited twice.
void report(const StateRule& rule, const std::vector<Found>& by_gpu, std::vector<Problem>& problems) {
  if (by_gpu.empty()) return;
  Problem problem{.id = rule.id,
                  .severity = rule.severity,
                  .title = rule.title,
                  .culprit = rule.culprit,
                  .confidence = rule.confidence,
                  .period = Period::current,
                  .advice = rule.advice};
  std::set<std::string> gpus;
  for (const Found& rows : by_gpu) {
    if (gpus.insert(rows.front()->gpu).second && !rows.front()->gpu.empty())
      problem.gpus.push_back(rows.front()->gpu);
  }
  if (problem.gpus.size() > kMostNamedInTitle) {
    problem.title += fmt::format(" ({} GPUs)", problem.gpus.size());
    problem.evidence.push_back(fmt::format("On GPUs {}.", fmt::join(problem.gpus, ", ")));
  } else if (!problem.gpus.empty()) {
    problem.title +=
        fmt::format(" (GPU{} {})", problem.gpus.size() == 1 ? "" : "s", fmt::join(problem.gpus, ", "));
  }
  const size_t each = std::max<size_t>(kMostCitations / by_gpu.size(), 1);
  for (const Found& rows : by_gpu) {
    for (size_t at = 0; at < std::min(each, rows.size()) && problem.citations.size() < kMostCitations; ++at)
      problem.citations.push_back(rows[at]->place);
  }
  problems.push_back(std::move(problem));
}

// Boards differ in how many links they use, and a card without a bridge uses none. So GPUs are compared.
void links_down(const std::vector<StateRow>& rows, std::vector<Problem>& problems) {
  std::map<std::pair<std::string, std::string>, int64_t> most;
  for (const StateRow& row : rows) {
    if (row.field != "nvlinks") continue;
    int64_t& links = most[{row.place.file, row["model"]}];
    links = std::max(links, row.number());
  }
  std::vector<Found> found;
  std::vector<std::string> evidence;
  for (const StateRow& row : rows) {
    if (row.field != "nvlinks") continue;
    const int64_t expected = most[{row.place.file, row["model"]}];
    const bool on_baseboard =
        row["model"].find("SXM") != std::string::npos || row["model"].find("HBM") != std::string::npos;
    if (row.number() == expected || (row.number() == 0 && !on_baseboard)) continue;
    found.push_back({&row});
    if (evidence.size() < kMostCitations)
      evidence.push_back(fmt::format("GPU {} has {} active links, and another of its model has {}.", row.gpu,
                                     row.value, expected));
  }
  report({"nvlink-down", kWarning, Culprit::hardware, Confidence::possible,
          "Some of a GPU's NVLinks are inactive",
          "Look for Xid 74 or SXid messages. Reset the GPUs or reboot; if links stay down, have the board or "
          "bridge checked."},
         found, problems);
  if (!found.empty()) std::ranges::copy(evidence, std::back_inserter(problems.back().evidence));
}

void dcgm_results(const std::vector<StateRow>& rows, std::vector<Problem>& problems) {
  static const std::array<std::pair<const char*, StateRule>, 2> kResults{
      {{"Fail",
        {"dcgm-failed", kError, Culprit::unknown, Confidence::possible, "DCGM's diagnostic failed",
         "Follow its message. Run the test again on an idle GPU after a reset; if a hardware or stress test "
         "still "
         "fails, take the GPU out of service."}},
       {"Warn",
        {"dcgm-warned", kWarning, Culprit::unknown, Confidence::possible, "DCGM's diagnostic gave a warning",
         "Follow its message."}}}};
  for (const auto& [result, rule] : kResults) {
    std::vector<Found> found;
    std::set<std::string> tests;
    for (const StateRow& row : rows) {
      if (row.field != "dcgm_result" || row.value != result) continue;
      found.push_back({&row});
      tests.insert(row["test"]);
    }
    if (found.empty()) continue;
    report(rule, found, problems);
    Problem& problem = problems.back();
    problem.title += fmt::format(": {}", fmt::join(tests, ", "));
    const auto is_about_software = [](const std::string& test) {
      static const std::set<std::string> kTests{"software",
                                                "start-up",
                                                "Denylist",
                                                "Blacklist",
                                                "NVML Library",
                                                "CUDA Main Library",
                                                "Permissions and OS Blocks",
                                                "Persistence Mode",
                                                "Environment Variables",
                                                "Graphics Processes",
                                                "Fabric Manager"};
      return kTests.contains(test);
    };
    problem.culprit = std::ranges::all_of(tests, is_about_software) ? Culprit::setup : Culprit::hardware;
    for (const StateRow& row : rows) {
      if (row.field == "dcgm_message" && tests.contains(row.value) &&
          problem.evidence.size() < kMostCitations)
        add_once(problem.evidence, row.place.text);
    }
  }
}

void module_replaced(const std::vector<StateRow>& rows, const std::vector<Origin>& origins,
                     std::vector<Problem>& problems) {
  for (const StateRow& row : rows) {
    if (row.field != "module_on_disk") continue;
    const auto& settings = origins[row.origin].facts.environment();
    const auto loaded = std::ranges::find(settings, "driver_version", &hind::Setting::key);
    if (loaded == settings.end() || loaded->value() == row.value) continue;
    report(
        {"module-replaced-on-disk", kWarning, Culprit::setup, Confidence::certain,
         "The installed kernel module is not the one that is loaded",
         "Reboot, or reload the module. If it stays so, rebuild the initramfs and remove the other driver."},
        {{&row}}, problems);
    problems.back().evidence = {
        fmt::format("{} is loaded, and {} is installed.", loaded->value(), row.value)};
    return;
  }
}

}  // namespace

void diagnose_gpu_state(const std::vector<StateRow>& rows, const std::vector<Origin>& origins,
                        std::vector<Problem>& problems) {
  std::map<std::pair<uint32_t, std::string>, GpuRows> gpus;
  for (const StateRow& row : rows) {
    if (!row.gpu.empty()) gpus[{row.origin, row.gpu}].add(row);
  }
  for (const StateRule& rule : kRules) {
    std::vector<Found> found;
    for (const auto& [name, gpu] : gpus) {
      if (Found cited = rule.find(gpu); !cited.empty()) found.push_back(std::move(cited));
    }
    report(rule, found, problems);
  }
  links_down(rows, problems);
  dcgm_results(rows, problems);
  module_replaced(rows, origins, problems);
}

}  // namespace hindsight
