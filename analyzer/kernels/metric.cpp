#include "analyzer/kernels/metric.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "analyzer/kernels/metric_grammar.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

// A sum of instructions is the same over SMs as over their schedulers, and a share of the peak is the same
// for the sum as for the mean.
std::string without_spelling_differences(std::string name) {
  static constexpr LazyRE2 kSchedulerSum{R"(^smsp__((?:sass_|thread_|inst_)\w+\.sum))"};
  static constexpr LazyRE2 kShareOfSum{R"(\.sum\.pct_of_peak)"};
  RE2::Replace(&name, *kShareOfSum, ".avg.pct_of_peak");
  RE2::Replace(&name, *kSchedulerSum, R"(sm__\1)");
  return name;
}

using Listing = std::pair<const CatalogueEntry*, const Alias*>;

const Listing* listing_of(std::string_view name) {
  static const auto kListings = [] {
    std::unordered_map<std::string_view, Listing> listings;
    for (const CatalogueEntry& entry : catalogue()) {
      for (const Alias& alias : entry.aliases) listings[alias.name] = {&entry, &alias};
    }
    return listings;
  }();
  const auto found = kListings.find(name);
  return found == kListings.end() ? nullptr : &found->second;
}

bool describe_listed(Metric& metric) {
  const Listing* listing = listing_of(metric.key);
  if (listing == nullptr) return false;
  const auto [entry, alias] = *listing;
  metric.key = entry->aliases.front().name;
  metric.label = entry->label;
  metric.unit = entry->unit;
  metric.meaning = entry->meaning;
  metric.caveat = alias->caveat;
  metric.scale = alias->scale;
  metric.preference = alias - entry->aliases.data();
  metric.topic = entry->topic;
  metric.weight = entry->weight;
  metric.quantity = entry->quantity;
  return true;
}

bool describe_stall(Metric& metric) {
  struct Spelling {
    LazyRE2 pattern;
    StallForm form;
    double scale;
  };
  static const Spelling kSpellings[]{
      {{R"(smsp__average_warps_issue_stalled_(\w+)_per_issue_active\.ratio)"},
       StallForm::cycles_per_instruction,
       1},
      {{R"(smsp__warp_issue_stalled_(\w+)_per_warp_active\.pct)"}, StallForm::percent, 1},
      {{R"(smsp__warp_issue_stalled_(\w+)_per_warp_active\.ratio)"}, StallForm::percent, 100},
      {{R"(smsp__pcsamp_warps?_(?:issue_stalled|stall)_(\w+?)s?)"}, StallForm::samples, 1}};
  std::string key;
  const auto* spelling = std::ranges::find_if(
      kSpellings, [&](const Spelling& it) { return RE2::FullMatch(metric.name, *it.pattern, &key); });
  const auto reason = std::ranges::find_if(stall_reasons(), [&](const StallReason& it) {
    return it.key == key || (!it.nvprof_name.empty() && it.nvprof_name == metric.name);
  });
  if (reason == stall_reasons().end()) return false;

  if (key.empty()) {
    metric.caveat = "nvprof has fewer reasons, and some of them join several newer ones";
    metric.preference = 1;
  } else {
    metric.stall_form = spelling->form;
    metric.scale = spelling->scale;
  }
  static constexpr std::array kUnits{"cycles", "%", "samples"};
  static constexpr std::array kLeads{"Cycles for each instruction that a warp spent",
                                     "Share of its time that a warp spent", "Samples that found a warp"};
  const auto form = static_cast<size_t>(metric.stall_form);
  metric.stall = &*reason;
  metric.unit = kUnits[form];
  metric.key = fmt::format("stall {} {}", reason->key, metric.unit);
  metric.label = fmt::format("Stall {}: {}", metric.unit == "%" ? "share" : metric.unit, reason->key);
  metric.meaning = fmt::format("{} {}", kLeads[form], reason->meaning);
  metric.topic = Topic::stalls;
  metric.weight = std::array{Weight::instructions, Weight::time, Weight::launch}[form];
  return true;
}

// There is a pair of these for each type of input and result.
bool describe_tensor_math(Metric& metric) {
  static constexpr LazyRE2 kName{
      R"(sm__ops_path_tensor_(?:op_\w+?_)?src_(\w+?)(_sparsity_off)?\.(sum|avg\.pct_of_peak_sustained_elapsed))"};
  std::string path;
  std::string dense;
  if (!RE2::FullMatch(metric.key, *kName, &path, &dense)) return false;
  const bool is_share = metric.unit == "%";
  metric.tensor_path = path + dense;
  metric.key = fmt::format("tensor {} {}", path, metric.unit);
  metric.preference = dense.empty() ? 1 : 0;
  metric.label = fmt::format("Tensor {}, {}", is_share ? "math against peak" : "operations", path);
  metric.meaning = is_share
                       ? "How near the tensor cores came to their peak for these types of input and result"
                       : "Arithmetic that the tensor cores did for these types of input and result";
  metric.topic = Topic::tensor;
  return true;
}

Metric describe(std::string_view name) {
  Metric metric{.name = std::string(name), .label = std::string(name)};
  metric.key = without_spelling_differences(metric.name);
  describe_by_name(metric);
  const std::string unit_by_name = metric.unit;
  const bool listed = describe_listed(metric) || describe_stall(metric) || describe_tensor_math(metric);
  metric.source_unit = metric.scale == 1 ? metric.unit : unit_by_name;
  if (listed) return metric;
  constexpr std::string_view kPerCycle = ".per_cycle_elapsed";
  if (metric.key.ends_with(kPerCycle)) {
    const Listing* whole = listing_of(metric.key.substr(0, metric.key.size() - kPerCycle.size()));
    if (whole != nullptr && whole->first->unit == "thread instructions")
      metric.quantity_per_cycle = whole->first->quantity;
  }
  return metric;
}

std::string with_prefix(double value, std::string_view unit) {
  const auto* prefix = "\0kMGTPE";
  for (; std::abs(value) >= 999.5 && prefix[1] != '\0'; ++prefix) value /= 1000;
  const std::string suffix = (*prefix != '\0' ? std::string(1, *prefix) : "").append(unit);
  return fmt::format("{:.3g}{}{}", value, suffix.empty() ? "" : " ", suffix);
}

}  // namespace

const Metric& metric_named(std::string_view name) {
  static std::mutex mutex;
  static std::deque<Metric> metrics;
  static std::unordered_map<std::string_view, const Metric*> by_name;
  const std::scoped_lock lock(mutex);
  if (const auto found = by_name.find(name); found != by_name.end()) return *found->second;
  Metric& metric = metrics.emplace_back(describe(name));
  metric.serial = by_name.size();
  by_name[metric.name] = &metric;
  return metric;
}

const Metric& metric_of(Quantity quantity) { return metric_named(entry_of(quantity).aliases.front().name); }

bool shows_unit(std::string_view unit) {
  static constexpr std::array kUnits{"%", "ns", "B", "B/s", "Hz", "FLOP", "FLOP/s"};
  return std::ranges::find(kUnits, unit) != kUnits.end();
}

std::string reading_text(double value, std::string_view unit) {
  if (!std::isfinite(value)) return "-";
  if (unit == "%") return percent_text(value / 100);
  if (unit == "ns") return duration_text(value);
  if (unit == "B" && std::abs(value) >= 100) return bytes_text(value);
  if (shows_unit(unit)) return with_prefix(value, unit);
  return std::abs(value) >= 100 && std::abs(value) < 1e6 ? count_text(value) : with_prefix(value, "");
}

}  // namespace hindsight
