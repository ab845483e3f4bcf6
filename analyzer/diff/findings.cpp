#include "analyzer/diff/findings.h"

#include <fmt/format.h>

#include "analyzer/diff/evidence.h"
#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

constexpr size_t kMostSingledOut = 6;
constexpr size_t kMostEvidence = 3;

// Of all the movement, up or down.
constexpr double kShareWorthALine = 0.02;
constexpr double kShareBeyondDoubt = 0.2;
constexpr double kShareOfRounding = 0.001;

std::string cause_text(std::string_view id, bool longer) {
  static const std::map<std::string_view, std::pair<const char*, const char*>> kTexts{
      {"kernel-speed", {"the same kernels take longer", "the same kernels take less time"}},
      {"kernel-choice", {"other kernels are chosen", "other kernels are chosen"}},
      {"launch-count", {"more launches of the same kernels", "fewer launches of the same kernels"}},
      {"launch-shape", {"kernels launched in other shapes", "kernels launched in other shapes"}},
      {"kernels-added", {"kernels that only the after side runs", ""}},
      {"kernels-removed", {"", "kernels that only the before side runs"}},
      {"clocks", {"slower clocks", "faster clocks"}},
      {"memory-pressure",
       {"kernels are far slower with GPU memory nearly full",
        "kernels were far slower with GPU memory nearly full"}},
      {"communication", {"more time in communication", "less time in communication"}},
      {"copies", {"more time in copies", "less time in copies"}},
      {"memsets", {"more time in memsets", "less time in memsets"}},
      {"graphs", {"more time in graphs", "less time in graphs"}},
      {"api-cost", {"API calls cost more", "API calls cost less"}},
      {"api-count", {"more API calls", "fewer API calls"}},
      {"synchronisation", {"more time lost to waiting for the GPU", "less time lost to waiting for the GPU"}},
      {"jit", {"more compiling and loading", "less compiling and loading"}},
      {"input-pipeline", {"the GPU waits longer for input", "the GPU waits less for input"}},
      {"host-gaps", {"longer host gaps outside CUDA calls", "shorter host gaps outside CUDA calls"}},
      {"host", {"more time on the host", "less time on the host"}},
      {"profiler", {"more time in the profiler", "less time in the profiler"}},
      {"launch-latency", {"launched work starts later", "launched work starts sooner"}},
      {"gpu-idle", {"more time with the GPU idle", "less time with the GPU idle"}},
      {"overlap", {"less GPU work is hidden behind other work", "more GPU work is hidden behind other work"}},
      {"unexplained", {"unexplained", "unexplained"}}};
  const auto found = kTexts.find(id);
  return found == kTexts.end() ? "" : longer ? found->second.first : found->second.second;
}

class Writer {
 public:
  Writer(const Diff& diff, const Both<GpuState>& states) : diff_(diff), states_(states) {}

  // All the charges of one id, or those that are left of them.
  Finding summed(std::string_view id, int64_t delta, const Change* largest) const {
    Finding finding{std::string(id), delta, 0, cause_text(id, delta > 0)};
    if (const std::string clocks = clock_text(states_); id == "clocks" && !clocks.empty())
      finding.text = clocks;
    if (id == "node") finding.text = node_text();
    if (id == "host-gaps" && largest != nullptr && !largest->place.empty())
      finding.text += ", mostly up to the calls in " + largest->place;
    finding.suspects = suspects_for(id, "", diff_.environment);
    return finding;
  }

  Finding singled_out(const Charge& charge) const {
    const Change& change = *charge.change;
    Finding finding{std::string(charge.id), charge.delta, 0,
                    is_call(change.part) ? call_text(charge) : work_text(charge)};
    finding.names = {change.name(0), change.name(1)};
    finding.suspects = suspects_for(charge.id, is_kernel(change.part) ? change.name(0) + change.name(1) : "",
                                    diff_.environment);
    return finding;
  }

 private:
  std::string node_text() const {
    std::vector<std::string> parts;
    for (const NodeResult& node : diff_.fleet.nodes) {
      if (node.set_aside) parts.push_back(node.name + " " + node.oddity);
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

  std::string counts_text(const Change& change, const char* noun) const {
    const double gpus = std::max(diff_.gpus_per_run, 1.0);
    const auto text = [&](int side) {
      const double count = change.amounts[side].count / gpus;
      return count < 10 ? fmt::format("{:.3g}", count) : count_text(count);
    };
    return fmt::format("{} -> {} {}{}", text(0), text(1), noun,
                       diff_.measure == Measure::step ? " a step" : "");
  }

  static std::string means_text(const Change& change) {
    return duration_text(change.amounts[0].mean()) + " -> " + duration_text(change.amounts[1].mean());
  }

  std::string call_text(const Charge& charge) const {
    const Change& change = *charge.change;
    const std::string name = change.name(change.names[0].empty() ? 1 : 0);
    const bool by_count =
        charge.id == "api-count" || (charge.id != "api-cost" && (change.count_changed || !change.matched()));
    return name + " " + (by_count ? counts_text(change, "calls") : means_text(change) + " a call") +
           ", exposed";
  }

  Both<std::string> short_names(const Change& change) const {
    std::vector<std::string> names = change.names[0];
    if (change.names[1] != names) names.insert(names.end(), change.names[1].begin(), change.names[1].end());
    if (is_kernel(change.part)) names = diff_.shorten(names);
    return {fmt::format("{}", fmt::join(names.begin(), names.begin() + change.names[0].size(), " + ")),
            fmt::format("{}", fmt::join(names.end() - change.names[1].size(), names.end(), " + "))};
  }

  std::string work_text(const Charge& charge) const {
    const Change& change = *charge.change;
    const auto [before, after] = short_names(change);
    const std::string subject = (after.empty() ? before : after) +
                                (change.size.empty() ? "" : " of " + change.size) +
                                (change.place.empty() ? "" : " in " + change.place);
    if (!change.matched()) return subject + (before.empty() ? " is new" : " no longer runs");
    if (charge.id == "launch-count" || (!is_kernel(change.part) && change.count_changed && !change.changed()))
      return subject + ": " + counts_text(change, is_kernel(change.part) ? "launches" : "times");
    if (change.is_other_kernel()) {
      return fmt::format("{}{}: {} -> {}", change.place.empty() ? "the program " : change.place + " ",
                         change.has_cause("split")   ? "splits a kernel"
                         : change.has_cause("fused") ? "fuses kernels"
                                                     : "runs another kernel",
                         before, after);
    }
    if (charge.id == "launch-shape" && !change.has_cause("shape"))
      return subject + " runs in another mix of shapes";
    const std::span evidence(change.evidence.data(), std::min(change.evidence.size(), kMostEvidence));
    // Where the time of one launch went the other way, it would only mislead.
    const bool agrees = change.ratio && (change.ratio->change > 0) == (charge.delta > 0);
    return fmt::format("{}{}: {}", subject, agrees ? " " + ratio_text(change.ratio->value()) : "",
                       evidence.empty() ? means_text(change) : fmt::format("{}", fmt::join(evidence, ", ")));
  }

  const Diff& diff_;
  const Both<GpuState>& states_;
};

struct Sum {
  int64_t delta = 0;
  const Charge* largest = nullptr;
  bool partly_listed = false;

  void add(const Charge& charge) {
    delta += charge.delta;
    if (largest == nullptr) largest = &charge;
  }
};

void rank(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& it) { return std::abs(it.delta); });
}

// Whether the runs themselves show that this row changed in this way.
bool is_established(const Charge& charge) {
  const Change& change = *charge.change;
  if (charge.id == "launch-count" || charge.id == "api-count")
    return change.count_changed || !change.matched();
  return change.changed() || !change.matched() || change.is_other_kernel() ||
         (charge.id == "launch-shape" && change.has_cause("shape"));
}

}  // namespace

void write_findings(Diff& diff, const std::vector<Charge>& charges, const std::optional<Finding>& cold,
                    const Both<GpuState>& states) {
  const Writer writer(diff, states);
  std::vector<Charge> ranked = charges;
  std::ranges::stable_sort(ranked, std::greater(), [](const Charge& it) { return std::abs(it.delta); });
  std::map<std::string_view, Sum> all;
  for (const Charge& charge : ranked) all[charge.id].add(charge);
  double movement = ranked.empty() ? 0 : std::abs(ranked.front().delta);
  for (const auto& [id, sum] : all) {
    if (sum.delta != 0) diff.causes.push_back(writer.summed(id, sum.delta, sum.largest->change));
    movement = std::max(movement, std::abs(1.0 * sum.delta));
  }
  movement = std::max(movement, std::abs(1.0 * diff.delta()));

  // Where the headline has not moved, only what is established is more than noise.
  const bool moved =
      diff.healthy_ratio && diff.healthy_ratio->exceeds(0) && diff.verdict != Verdict::equivalent;
  const bool itemise = moved || diff.verdict == Verdict::not_comparable;
  std::map<std::string_view, Sum> rest;
  for (const Charge& charge : ranked) {
    const double share = std::abs(charge.delta) / movement;
    const bool has_name =
        charge.change != nullptr && charge.change->part <= Part::wait && charge.id != "clocks";
    if (has_name && diff.findings.size() < kMostSingledOut &&
        (is_established(charge) ? share >= kShareWorthALine : itemise && share >= kShareBeyondDoubt)) {
      diff.findings.push_back(writer.singled_out(charge));
      rest[charge.id].partly_listed = true;
    } else {
      rest[charge.id].add(charge);
    }
  }
  int64_t smaller = 0;
  int64_t unexplained = 0;
  for (const auto& [id, sum] : rest) {
    if (id == "unexplained" && itemise && std::abs(sum.delta) >= kShareOfRounding * movement) {
      unexplained = sum.delta;
    } else if ((itemise || id == "node") && sum.delta != 0 &&
               std::abs(sum.delta) >= kShareWorthALine * movement) {
      Finding& finding = diff.findings.emplace_back(writer.summed(id, sum.delta, sum.largest->change));
      if (sum.partly_listed) finding.text = "elsewhere, " + finding.text;
    } else {
      smaller += sum.delta;
    }
  }
  rank(diff.findings);
  rank(diff.causes);
  if (smaller != 0)
    diff.findings.push_back({"other", smaller, 0, itemise ? "smaller changes" : "within the noise"});
  if (unexplained != 0) diff.findings.push_back(writer.summed("unexplained", unexplained, nullptr));
  if (!cold) return;

  Finding finding = *cold;
  finding.suspects = suspects_for(finding.id, "", diff.environment);
  diff.findings.insert(moved ? diff.findings.end() : diff.findings.begin(), finding);
  auto cause = std::ranges::find(diff.causes, finding.id, &Finding::id);
  if (cause == diff.causes.end()) cause = diff.causes.insert(cause, finding);
  cause->cold_delta = finding.cold_delta;
  if (!moved) std::rotate(diff.causes.begin(), cause, cause + 1);
}

}  // namespace hindsight::diff
