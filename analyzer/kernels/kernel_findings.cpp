#include "analyzer/kernels/kernel_findings.h"

#include <fmt/format.h>

#include "analyzer/names.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

constexpr size_t kMostInReport = 3;
constexpr size_t kKernelsNamed = 3;
constexpr double kLeastShareOfRun = 0.03;
constexpr double kWarningShareOfRun = 0.1;
constexpr double kNegligibleShare = 1e-5;  // It also bounds the work on a trace with very many kernels.

double gain_ns_of(const Flaw& flaw, const KernelProfile& profile) { return flaw.gain * profile.total_ns; }

Finding merged(const std::vector<const KernelFinding*>& kernels, double gpus, double run_ns) {
  const KernelFinding& first = *kernels.front();
  Finding finding{.id = std::string(first.rule->id), .title = first.title(), .evidence = first.flaw.evidence};
  if (kernels.size() > 1) {
    finding.title = fmt::format("{} have {}", counted(kernels.size(), "kernel"), first.rule->summary);
    finding.evidence.clear();
    for (size_t at = 0; at < kernels.size() && finding.evidence.size() < kKernelsNamed; ++at) {
      std::string line = kernels[at]->title() + ".";
      if (std::ranges::count(finding.evidence, line) == 0) finding.evidence.push_back(std::move(line));
    }
  }
  double gain_ns = 0;
  for (const KernelFinding* kernel : kernels) gain_ns += kernel->gain_ns / gpus;
  finding.evidence.push_back(fmt::format("Estimated gain: up to {}, or {} of the run's time on the GPU.",
                                         duration_text(gain_ns),
                                         percent_text(std::min(1.0, gain_ns / run_ns))));
  finding.advice =
      fmt::format("{} See `hindsight kernel INPUT {}`.", first.flaw.advice, identifier_of(first.worst->name));
  finding.stake_ns = std::llround(std::min(gain_ns, run_ns));
  if (!first.flaw.is_hint && gain_ns >= kWarningShareOfRun * run_ns) finding.severity = hind::Note::WARNING;
  return finding;
}

}  // namespace

std::string KernelFinding::title() const { return function_name(worst->name) + " " + flaw.title; }

std::vector<std::string> KernelFindings::add(const Explanation& kernel) {
  std::vector<std::string> ids;
  for (const KernelRule& rule : kernel_rules()) {
    std::optional<Flaw> flaw = apply(rule, kernel);
    if (!flaw) continue;
    ids.emplace_back(rule.id);
    const double gain_ns = gain_ns_of(*flaw, kernel.profile);
    KernelFinding& finding =
        findings_.try_emplace({kernel.profile.name, &rule}, KernelFinding{&rule, nullptr}).first->second;
    if (finding.worst == nullptr || gain_ns > gain_ns_of(finding.flaw, *finding.worst)) {
      finding.worst = &kernel.profile;
      finding.flaw = std::move(*flaw);
    }
    ++finding.configurations;
    finding.gain_ns += gain_ns;
  }
  return ids;
}

std::vector<KernelFinding> KernelFindings::finish() {
  std::vector<KernelFinding> findings;
  findings.reserve(findings_.size());
  for (auto& [key, finding] : findings_) findings.push_back(std::move(finding));
  std::ranges::stable_sort(findings, std::greater(),
                           [](const KernelFinding& it) { return std::pair(it.gain_ns, it.flaw.gain); });
  return findings;
}

double kernel_overlap(const Analysis& analysis) {
  double work = 0;
  double busy = 0;
  for (const GpuActivity& gpu : analysis.gpus) {
    work += 1.0 * gpu.kernels;
    busy += 1.0 * gpu.busy;
  }
  return std::fmax(1, busy > 0 ? work / busy : 1);
}

void add_kernel_findings(const Analysis& analysis, ProfileSink& sink, std::vector<Finding>& findings) {
  double gpus = 0;
  double spans = 0;
  for (const GpuActivity& gpu : analysis.gpus) {
    if (gpu.kernels == 0) continue;
    ++gpus;
    spans += 1.0 * gpu.span.length();
  }
  if (!(spans > 0)) return;
  const double overlap = kernel_overlap(analysis);
  KernelFindings collector;
  const std::vector<KernelProfile> profiles = sink.finish(analysis.origins, kNegligibleShare * spans);
  for (const KernelProfile& profile : profiles) collector.add(Explanation(profile, overlap));
  const std::vector<KernelFinding> all = collector.finish();
  std::map<const KernelRule*, std::vector<const KernelFinding*>> by_rule;
  for (const KernelFinding& finding : all) by_rule[finding.rule].push_back(&finding);

  // Time saved in kernels that overlap is not saved once for each.
  std::vector<Finding> ours;
  for (const auto& [rule, kernels] : by_rule) {
    Finding finding = merged(kernels, gpus * overlap, spans / gpus);
    if (*finding.stake_ns >= kLeastShareOfRun * spans / gpus) ours.push_back(std::move(finding));
  }
  std::ranges::stable_sort(ours, std::greater(), &Finding::stake_ns);
  findings.insert(findings.end(), ours.begin(), ours.begin() + std::min(ours.size(), kMostInReport));
}

}  // namespace hindsight
