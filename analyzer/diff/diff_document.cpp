#include "analyzer/diff/diff_document.h"

#include <fmt/format.h>

#include "analyzer/diff/change_tables.h"
#include "analyzer/diff/gate.h"
#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

using enum Importance;
using Texts = std::vector<std::string>;

std::string outcome_text(Check::Outcome outcome) {
  return outcome == Check::Outcome::passed   ? "passed"
         : outcome == Check::Outcome::failed ? "failed"
                                             : "undecided";
}

Record headline(const Diff& diff) {
  Texts lines = diff.obstacles;
  if (std::string upgrade = upgrade_text(diff.environment); !upgrade.empty())
    lines.push_back(std::move(upgrade));
  Record record = verdict_record(diff);
  record.entries.push_back({{}, lines});
  return record;
}

Table findings_table(std::string key, const std::vector<Finding>& findings) {
  size_t width = 0;
  for (const Finding& finding : findings) width = std::max(width, finding_size(finding).size());
  Table table = table_of<Finding>(
      std::move(key), "", findings,
      {{{}, [width](const Finding& it) { return fmt::format("{:>{}}", finding_size(it), width); }},
       {{}, finding_text},
       {data_heading("id"), [](const Finding& it) { return it.id; }},
       {data_heading("delta_ns"), [](const Finding& it) { return it.delta; }},
       {data_heading("cold_delta_ns"),
        [](const Finding& it) { return it.cold_delta != 0 ? Cell(it.cold_delta) : Cell(); }},
       {data_heading("text"), [](const Finding& it) { return it.text; }},
       {data_heading("before"), [](const Finding& it) { return text_or_unknown(it.names[0]); }},
       {data_heading("after"), [](const Finding& it) { return text_or_unknown(it.names[1]); }},
       {data_heading("suspects"), [](const Finding& it) {
          Texts keys;
          for (const SettingChange& suspect : it.suspects) keys.push_back(suspect.key);
          return keys;
        }}});
  table.prose = true;
  return table;
}

Table checks_table(const Diff& diff) {
  std::vector<ColumnOf<Check>> columns{
      {{"outcome"}, [](const Check& it) { return outcome_text(it.outcome); }},
      {{},
       [&diff](const Check& it) {
         return (it.kind == "kernel" ? diff.shorten({it.name}).front() : it.name) + " " + it.text;
       }},
      {data_heading("kind"), [](const Check& it) { return it.kind; }},
      {data_heading("name"), [](const Check& it) { return it.name; }},
      {data_heading("budget"), [](const Check& it) { return cell(it.budget); }},
      {data_heading("text"), [](const Check& it) { return it.text; }}};
  add_ratio_columns(columns, [](const Check& it) { return it.ratio; });
  Table table =
      table_of<Check>("checks", "Gate " + outcome_text(gate_outcome(diff)), diff.checks, std::move(columns));
  table.prose = true;
  table.limit_to(12);
  if (!diff.is_gate) table.rows = 0;
  return table;
}

Record notes(const Diff& diff) {
  Texts lines = diff.is_gate ? Texts() : diff.doubts;
  if (diff.ratio) {
    lines.push_back(
        fmt::format("{} went from {} to {}{}{}.",
                    diff.measure == Measure::step ? "A steady step" : "The " + measure_text(diff.measure),
                    duration_text(diff.times[0]), duration_text(diff.times[1]),
                    diff.gpus_per_run > 1.5 ? ", averaged over the GPUs" : "",
                    100 * std::max(diff.cold[0], diff.cold[1]).value_or(0) > diff.times[0]
                        ? fmt::format(", and the cold cost from {} to {}", duration_text(*diff.cold[0]),
                                      duration_text(*diff.cold[1]))
                        : ""));
  }
  lines.insert(lines.end(), diff.notes.begin(), diff.notes.end());
  Record record{"", "Notes"};
  if (!lines.empty()) record.entries.emplace_back(Heading(), lines);
  return record;
}

Table environment_table(const Diff& diff) {
  using Setting = SettingChange;
  Table table = table_of<Setting>("environment", "Environment changes", diff.environment,
                                  {{{"key", "Setting"}, [](const Setting& it) { return it.key; }},
                                   {{"before", "Before"}, [](const Setting& it) { return cell(it.before); }},
                                   {{"after", "After"}, [](const Setting& it) { return cell(it.after); }}});
  table.if_empty = "none among the settings that were recorded";
  table.limit_to(20);
  return table;
}

Table runs_table(const Diff& diff) {
  using Row = RunResult;
  Table table = table_of<Row>(
      "runs", "Runs", diff.runs,
      {{{"side", "Side"}, [](const Row& it) { return it.side; }},
       {{"file", "First file", Unit::path}, [](const Row& it) { return it.first_file; }},
       {{"recordings", "Recordings", Unit::count, low}, [](const Row& it) { return it.recordings; }},
       {{"step_ns", "Step", Unit::nanoseconds}, [](const Row& it) { return cell(it.step); }},
       {{"steady_steps", "Steady", Unit::count, medium}, [](const Row& it) { return cell(it.steady_steps); }},
       {{"warm_up_steps", "Warm-up", Unit::count, medium},
        [](const Row& it) { return cell(it.warm_up_steps); }},
       {{"cold_ns", "Cold cost", Unit::nanoseconds, medium}, [](const Row& it) { return cell(it.cold); }},
       {{"length_ns", "Whole run", Unit::nanoseconds, high}, [](const Row& it) { return it.length; }}});
  table.data_only = diff.runs.size() == 2;
  table.limit_to(20);
  return table;
}

Table nodes_table(const Diff& diff) {
  using Row = NodeResult;
  Table table = table_of<Row>(
      "nodes", "Nodes", diff.fleet.nodes,
      {{{"name", "Node"}, [](const Row& it) { return text_or_unknown(it.name); }},
       {data_heading("runs_before"), [](const Row& it) { return it.runs[0]; }},
       {data_heading("runs_after"), [](const Row& it) { return it.runs[1]; }},
       {{"before_ns", "Before", Unit::nanoseconds}, [](const Row& it) { return cell(it.time[0]); }},
       {{"after_ns", "After", Unit::nanoseconds}, [](const Row& it) { return cell(it.time[1]); }},
       {{"ratio", "By", Unit::ratio},
        [](const Row& it) {
          return it.time[0] > 0 && it.time[1] > 0 ? Cell(*it.time[1] / *it.time[0]) : Cell();
        }},
       {data_heading("set_aside"), [](const Row& it) { return it.set_aside; }},
       {data_heading("compared"), [](const Row& it) { return it.compared; }},
       {{"oddity", "", Unit::remarks}, [](const Row& it) { return it.oddity; }}});
  table.data_only = diff.fleet.nodes.size() < 2 || diff.fleet.all.confounded();
  table.limit_to(12);
  return table;
}

}  // namespace

Cell ratio_cell(const std::optional<Ratio>& ratio, size_t key) {
  return ratio ? Cell(std::array{ratio->value(), ratio->low(), ratio->high()}[key]) : Cell();
}

Record verdict_record(const Diff& diff) {
  Texts reasons = diff.obstacles;
  for (const Texts* more : {&diff.doubts, &diff.notes})
    reasons.insert(reasons.end(), more->begin(), more->end());
  static constexpr std::array kMeasures{"step", "whole-run", "kernel-time"};
  const auto time = [&](int side) { return diff.times[side] > 0 ? Cell(diff.times[side]) : Cell(); };
  return {"",
          headline_text(diff),
          {{data_heading("verdict"), verdict_text(diff.verdict)},
           {data_heading("provisional"), diff.provisional()},
           {data_heading("gate"), diff.is_gate ? Cell(outcome_text(gate_outcome(diff))) : Cell()},
           {data_heading("measure"), std::string(kMeasures[static_cast<size_t>(diff.measure)])},
           {data_heading("reasons"), reasons},
           {data_heading("before_ns"), time(0)},
           {data_heading("after_ns"), time(1)},
           {data_heading("delta_ns"), diff.delta()},
           {data_heading("ratio"), ratio_cell(diff.ratio, 0)},
           {data_heading("ratio_low"), ratio_cell(diff.ratio, 1)},
           {data_heading("ratio_high"), ratio_cell(diff.ratio, 2)},
           {data_heading("noise_floor"), diff.noise_floor},
           {data_heading("cold_before_ns"), cell(diff.cold[0])},
           {data_heading("cold_after_ns"), cell(diff.cold[1])},
           {data_heading("runs_before"), diff.run_counts[0]},
           {data_heading("runs_after"), diff.run_counts[1]},
           {data_heading("runs_needed"), cell(diff.runs_needed)}}};
}

std::string verdict_title(Verdict verdict) {
  std::string title = verdict_text(verdict);
  for (char& c : title) c = c == '-' ? ' ' : static_cast<char>(std::toupper(c));
  return title;
}

std::string headline_text(const Diff& diff) {
  const auto [before, after] = diff.run_counts;
  const std::string runs = before == after ? counted(before, "run") + " a side"
                                           : fmt::format("{} against {}", counted(before, "run"), after);
  const std::string change = !diff.ratio                               ? ""
                             : diff.verdict == Verdict::not_comparable ? ratio_text(diff.ratio->value())
                                                                       : interval_text(*diff.ratio);
  return fmt::format("{}  {}{}", verdict_title(diff.verdict),
                     change.empty() ? "" : measure_text(diff.measure) + " " + change + ", ", runs);
}

std::string finding_size(const Finding& finding) {
  const int64_t delta = finding.delta != 0 ? finding.delta : finding.cold_delta;
  return (delta > 0 ? "+" : "") + duration_text(delta);
}

std::string finding_text(const Finding& finding) {
  Texts labels;
  for (const SettingChange& suspect : finding.suspects) labels.push_back(suspect.label());
  return labels.empty() ? finding.text
                        : fmt::format("{} (suspect: {})", finding.text, fmt::join(labels, ", "));
}

Document diff_document(const Diff& diff, bool with_unchanged) {
  const auto minor_table = [&](Part part, const char* key, const char* title) {
    Table table = changes_table(diff, part, key, title);
    table.data_only = table.notable_rows == 0 && !with_unchanged;
    return table;
  };
  Table causes = findings_table("causes", diff.causes);
  causes.data_only = true;
  return {headline(diff),
          findings_table("findings", diff.findings),
          causes,
          checks_table(diff),
          notes(diff),
          environment_table(diff),
          nodes_table(diff),
          changes_table(diff, Part::kernel, "kernels", "Kernels"),
          counter_changes_table(diff.counters),
          minor_table(Part::graph, "graphs", "Graphs"),
          minor_table(Part::copy, "copies", "Copies"),
          minor_table(Part::memset, "memsets", "Memsets"),
          minor_table(Part::call, "api", "API calls"),
          minor_table(Part::gpu_range, "gpu_ranges", "Ranges, by the GPU work that they launch"),
          minor_table(Part::range, "ranges", "Ranges, on the host"),
          minor_table(Part::op, "operators", "Framework operators"),
          runs_table(diff)};
}

}  // namespace hindsight::diff
