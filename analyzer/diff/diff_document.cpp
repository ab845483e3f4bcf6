#include <fmt/format.h>

#include <cmath>

#include "analyzer/diff/diff.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

using enum Importance;

constexpr size_t kMostNotableRows = 12;

Cell part_of(const std::optional<Ratio>& ratio, double Ratio::*part) {
  return ratio ? Cell((*ratio).*part) : Cell();
}

Cell part_of(const std::optional<Change::Side>& side, double Change::Side::*part) {
  return side ? Cell((*side).*part) : Cell();
}

Record headline(const Diff& diff) {
  std::string verdict = verdict_text(diff.verdict);
  std::ranges::transform(verdict, verdict.begin(),
                         [](char c) { return c == '-' ? ' ' : static_cast<char>(std::toupper(c)); });
  const std::string runs =
      diff.before.runs == diff.after.runs
          ? counted(diff.before.runs, "run") + " a side"
          : fmt::format("{} against {}", counted(diff.before.runs, "run"), diff.after.runs);
  std::vector<std::string> remarks = diff.reasons;
  remarks.push_back(fmt::format("Provisional: run-to-run noise is assumed to be {:g}%, not measured.",
                                100 * diff.noise_floor));
  const auto data = [](const char* key, Unit unit = Unit::text) {
    return Heading{key, key, unit, data_only};
  };
  return {"",
          fmt::format("{}  whole run {} -> {}{}, {}", verdict, duration_text(diff.before.length),
                      duration_text(diff.after.length),
                      diff.ratio ? " (" + ratio_text(diff.ratio->value) + ")" : "", runs),
          {{data("verdict"), verdict_text(diff.verdict)},
           {data("provisional"), true},
           {{"reasons", ""}, remarks},
           {data("before_ns"), diff.before.length},
           {data("after_ns"), diff.after.length},
           {data("delta_ns"), diff.after.length - diff.before.length},
           {data("ratio"), part_of(diff.ratio, &Ratio::value)},
           {data("ratio_low"), part_of(diff.ratio, &Ratio::low)},
           {data("ratio_high"), part_of(diff.ratio, &Ratio::high)},
           {data("noise_floor"), diff.noise_floor},
           {data("runs_before"), diff.before.runs},
           {data("runs_after"), diff.after.runs}}};
}

// The verdict in the words of someone reading a table.
std::string outcome_of(const Change& change) {
  if (!change.before || !change.after) return change.causes.front();
  static constexpr std::array kWords{"slower", "faster", "same", "unclear", "unclear"};
  return kWords[static_cast<size_t>(change.verdict)];
}

std::string means_of(const Change& change) {
  if (!change.before || !change.after)
    return duration_text((change.before ? change.before : change.after)->mean);
  return duration_text(change.before->mean) + " -> " + duration_text(change.after->mean);
}

std::string counts_of(const Change& change) {
  const std::string before = count_text(change.before ? change.before->count : 0);
  const std::string after = count_text(change.after ? change.after->count : 0);
  return before == after ? before : before + " -> " + after;
}

Table changes_table(std::string key, std::string title, Unit name_unit, const std::vector<Change>& changes) {
  using Side = Change::Side;
  Table table = table_of<Change>(
      std::move(key), std::move(title), changes,
      {{{"name", "Name", name_unit}, [](const Change& it) { return it.name; }},
       {{"before", "", Unit::text, data_only},
        [](const Change& it) { return it.before ? Cell(it.name) : Cell(); }},
       {{"after", "", Unit::text, data_only},
        [](const Change& it) { return it.after ? Cell(it.name) : Cell(); }},
       {{"verdict", "", Unit::text, data_only}, [](const Change& it) { return verdict_text(it.verdict); }},
       {{"outcome", "Each"}, outcome_of},
       {{"ratio", "By", Unit::ratio}, [](const Change& it) { return part_of(it.ratio, &Ratio::value); }},
       {{"ratio_low", "", Unit::ratio, data_only},
        [](const Change& it) { return part_of(it.ratio, &Ratio::low); }},
       {{"ratio_high", "", Unit::ratio, data_only},
        [](const Change& it) { return part_of(it.ratio, &Ratio::high); }},
       {{"mean_before_ns", "", Unit::nanoseconds, data_only},
        [](const Change& it) { return part_of(it.before, &Side::mean); }},
       {{"mean_after_ns", "", Unit::nanoseconds, data_only},
        [](const Change& it) { return part_of(it.after, &Side::mean); }},
       {{"", "Mean", Unit::identifier, medium}, means_of},
       {{"", "Count", Unit::identifier, high}, counts_of},
       {{"count_before", "", Unit::count, data_only},
        [](const Change& it) { return it.before ? it.before->count : 0.0; }},
       {{"count_after", "", Unit::count, data_only},
        [](const Change& it) { return it.after ? it.after->count : 0.0; }},
       {{"delta_ns", "In all", Unit::nanoseconds_change},
        [](const Change& it) { return std::round(it.effects.total()); }},
       {{"causes", "", Unit::text, data_only}, [](const Change& it) { return it.causes; }},
       {{"evidence", "Evidence", Unit::remarks}, [](const Change& it) { return it.evidence; }}});
  const size_t notable = std::ranges::count_if(changes, &Change::notable);
  table.notable_rows = std::min(notable, kMostNotableRows);
  table.other_rows = notable > kMostNotableRows
                         ? fmt::format("more, of which {} changed", count_text(notable - kMostNotableRows))
                         : "with no clear change in speed";
  return table;
}

}  // namespace

Document diff_document(const Diff& diff) {
  using Cause = Diff::Cause;
  using Setting = Diff::Setting;
  Table environment =
      table_of<Setting>("environment", "Environment changes", diff.environment,
                        {{{"key", "Setting"}, [](const Setting& it) { return it.key; }},
                         {{"before", "Before"}, [](const Setting& it) { return cell(it.before); }},
                         {{"after", "After"}, [](const Setting& it) { return cell(it.after); }}});
  environment.if_empty = "none among the settings that were recorded";
  using Run = Diff::Run;
  Table runs = table_of<Run>(
      "runs", "Runs", diff.runs,
      {{{"side", "Side"}, [](const Run& it) { return it.side; }},
       {{"file", "First file", Unit::path}, [](const Run& it) { return it.first_file; }},
       {{"recordings", "Recordings", Unit::count, medium}, [](const Run& it) { return it.recordings; }},
       {{"length_ns", "Whole run", Unit::nanoseconds}, [](const Run& it) { return it.length; }}});
  runs.data_only = diff.runs.size() == 2;
  runs.limit_to(20);
  return {headline(diff),
          runs,
          environment,
          table_of<Cause>(
              "causes",
              diff.gpus_per_run > 1 ? "Where the difference is, averaged over the GPUs"
                                    : "Where the difference is",
              diff.causes,
              {{{"id", "", Unit::text, data_only}, [](const Cause& it) { return it.id; }},
               {{"delta_ns", "Time", Unit::nanoseconds_change}, [](const Cause& it) { return it.delta; }},
               {{"text", "Cause"}, [](const Cause& it) { return it.text; }}}),
          changes_table("kernels", "Kernels", Unit::symbol, diff.kernels),
          changes_table("copies", "Copies", Unit::text, diff.copies),
          changes_table("ranges", "Ranges", Unit::text, diff.ranges),
          changes_table("operators", "Framework operators", Unit::text, diff.operators),
          changes_table("api", "API calls", Unit::text, diff.api)};
}

}  // namespace hindsight
