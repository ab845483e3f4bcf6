// Says what the logs and the machine's state let the rules check, so that silence is no false all-clear.

#include <fmt/format.h>

#include <array>

#include "analyzer/logs/log_rule.h"
#include "analyzer/rules/rules.h"
#include "analyzer/telemetry_logs.h"

namespace hindsight {
namespace {

struct LogTopic {
  std::string_view what;
  std::string_view sources;    // A log from any of these covers it,
  std::string_view also_read;  // as does any of these fields of state or sources of a recording.
  std::string_view needs;      // Empty if it is not missed.
};

constexpr std::string_view kSmiOutput = "nvidia-smi output";

constexpr auto kTopics = std::to_array<LogTopic>({
    {"GPU faults, the bus, module loading and the host's memory", "kernel", "", "a kernel log"},
    {"the display driver's faults on Windows", "windows-events"},
    {"ECC errors", "", "ecc_uncorrected", kSmiOutput},
    {"memory repairs", "", "remap_pending remap_failed retirement_pending", kSmiOutput},
    {"thermal and power slowdowns", "", "thermal_slowdown hardware_slowdown slowdown_mask", kSmiOutput},
    {"the width of PCIe links", "", "pcie_width"},
    {"the number of active NVLinks", "", "nvlinks"},
    {"DCGM's diagnostic", "", "dcgm_result"},
    {"the collectives in flight-recorder dumps", "", "dump"},
    {"the NVSwitch fabric", "fabric-manager", "", "Fabric Manager's log"},
    {"what programs, NCCL and profilers printed", "text nccl cuda sanitizer nsight", "stdout stderr",
     "a program's output"},
});

bool covers(const LogDiagnosis& diagnosis, const LogTopic& topic) {
  const auto has_any = [](const std::set<std::string>& read, std::string_view wanted) {
    return std::ranges::any_of(read,
                               [&](const std::string& it) { return !it.empty() && logs::lists(wanted, it); });
  };
  return has_any(diagnosis.sources, topic.sources) || has_any(diagnosis.also_read, topic.also_read);
}

}  // namespace

void log_coverage(const Report& report, std::vector<Finding>& findings) {
  const LogDiagnosis& logs = report.logs;
  const std::vector<Origin>& origins = report.analysis.origins;
  if (std::ranges::none_of(origins, [](const Origin& it) { return it.is_logs() && !is_telemetry_log(it); }))
    return;
  std::vector<std::string_view> checked;
  std::vector<std::pair<std::string_view, std::vector<std::string_view>>> wanting;
  for (const LogTopic& topic : kTopics) {
    if (covers(logs, topic)) {
      checked.push_back(topic.what);
    } else if (!topic.needs.empty()) {
      if (wanting.empty() || wanting.back().first != topic.needs) wanting.push_back({topic.needs, {}});
      wanting.back().second.push_back(topic.what);
    }
  }

  const bool alone = std::ranges::all_of(origins, &Origin::is_logs);
  const auto is_trouble = [](const auto& it) { return it.severity != hind::Note::INFO; };
  const bool trouble =
      alone ? std::ranges::any_of(findings, is_trouble) : std::ranges::any_of(logs.problems, is_trouble);
  Finding finding{"log-coverage", hind::Note::INFO, "What the logs cover"};
  if (logs.sources.empty() && logs.files.empty()) {
    finding.title = "No log was found to check";
  } else if (!trouble && checked.empty()) {
    finding.title = "The logs hold nothing that the rules can check";
  } else if (!trouble) {
    finding = {"no-problem-found", hind::Note::INFO,
               alone ? "No problem found" : "No problem found in the logs"};
  }
  if (!checked.empty()) finding.evidence.push_back(fmt::format("Checked: {}.", fmt::join(checked, "; ")));
  finding.evidence.insert(finding.evidence.end(), logs.remarks.begin(), logs.remarks.end());
  const bool has_smi = logs.sources.contains("nvidia-smi") || logs.sources.contains("GPU state");
  for (const auto& [needs, topics] : wanting) {
    finding.evidence.push_back(
        fmt::format("Not checked, for want of {}: {}.",
                    needs == kSmiOutput && has_smi ? "their readings in `nvidia-smi -q`" : needs,
                    fmt::join(topics, "; ")));
  }
  const bool is_bundle =
      std::ranges::any_of(origins, [](const Origin& it) { return !it.setting("bundle").empty(); });
  if (!wanting.empty() && !is_bundle)
    finding.advice = "`hindsight bundle` gathers a machine's logs and state.";
  findings.push_back(std::move(finding));
}

}  // namespace hindsight
