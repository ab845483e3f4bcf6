#include "analyzer/diff/trend.h"

#include <fmt/format.h>

#include "analyzer/diff/diff_document.h"
#include "analyzer/units.h"

namespace hindsight::diff {
namespace {

using Point = Trend::Point;
using Entry = Trend::Entry;

Record trend_headline(const Trend& trend) {
  const Diff& overall = trend.overall;
  std::vector<std::string> lines = overall.obstacles;
  std::vector<std::string> moves;
  for (const Point& point : trend.points) {
    if (point.diff && point.diff->changed())
      moves.push_back(fmt::format("{} in {}", ratio_text(point.diff->healthy_ratio->value()), point.version));
  }
  if (!moves.empty()) lines.push_back(fmt::format("It came in as {}.", fmt::join(moves, ", ")));
  const bool has_blind_spot = std::ranges::any_of(trend.points, [](const Point& it) {
    return it.diff && it.diff->verdict == Verdict::not_comparable && !it.diff->after_has_dead_run;
  });
  if (moves.empty() && overall.changed() && !has_blind_spot)
    lines.emplace_back("It crept in: no one version differs clearly from the one before it.");
  lines.insert(lines.end(), overall.doubts.begin(), overall.doubts.end());
  lines.insert(lines.end(), overall.notes.begin(), overall.notes.end());
  Record record = verdict_record(overall);
  record.title += ", from the first version to the last";
  record.entries.push_back({{}, lines});
  return record;
}

Table versions_table(const Trend& trend) {
  std::vector<ColumnOf<Point>> columns{
      {{"version", "Version", Unit::path}, [](const Point& it) { return it.version; }},
      {data_heading("baseline"), [](const Point& it) { return text_or_unknown(it.baseline); }},
      {{"runs", "Runs", Unit::count, Importance::medium}, [](const Point& it) { return it.runs; }},
      {{"time_ns", "Time", Unit::nanoseconds},
       [](const Point& it) { return it.time > 0 ? Cell(it.time) : Cell(); }},
      {{"verdict", "Verdict"},
       [](const Point& it) { return it.diff ? Cell(verdict_text(it.diff->verdict)) : Cell(); }},
      {{"", "Change", Unit::identifier, Importance::high},
       [](const Point& it) {
         return it.diff && it.diff->ratio ? Cell(interval_text(*it.diff->ratio)) : Cell();
       }},
      {data_heading("delta_ns"), [](const Point& it) { return it.diff ? Cell(it.diff->delta()) : Cell(); }},
      {{"remarks", "", Unit::remarks}, [](const Point& it) {
         std::vector<std::string> remarks;
         if (!it.diff) return remarks;
         remarks = it.diff->obstacles;
         if (it.diff->ratio && it.diff->measure != Measure::step)
           remarks.push_back("by " + measure_text(it.diff->measure));
         if (std::string upgrade = upgrade_text(it.diff->environment); !upgrade.empty())
           remarks.push_back(upgrade);
         return remarks;
       }}};
  add_ratio_columns(columns, [](const Point& it) { return it.diff ? it.diff->ratio : std::nullopt; });
  return table_of<Point>("versions", "Each version against the one before", trend.points, std::move(columns));
}

Table entries_table(const Trend& trend) {
  Table table = table_of<Entry>(
      "changes", "Where each change came in", trend.entries,
      {{{"version"}, [](const Entry& it) { return it.version; }},
       {{}, [](const Entry& it) { return finding_size(it.finding) + "  " + finding_text(it.finding); }},
       {data_heading("id"), [](const Entry& it) { return it.finding.id; }},
       {data_heading("delta_ns"), [](const Entry& it) { return it.finding.delta; }},
       {data_heading("cold_delta_ns"),
        [](const Entry& it) { return it.finding.cold_delta != 0 ? Cell(it.finding.cold_delta) : Cell(); }},
       {data_heading("text"), [](const Entry& it) { return it.finding.text; }},
       {data_heading("before"), [](const Entry& it) { return text_or_unknown(it.finding.names[0]); }},
       {data_heading("after"), [](const Entry& it) { return text_or_unknown(it.finding.names[1]); }}});
  table.prose = true;
  table.if_empty = "no clear change";
  return table;
}

}  // namespace

Trend make_trend(const std::vector<Version>& versions, const Options& options) {
  Trend trend{.overall = make_diff(versions.front().recordings, versions.back().recordings, options)};
  trend.points.push_back({versions.front().name});
  size_t baseline = 0;
  for (size_t at = 1; at < versions.size(); ++at) {
    const std::string& name = versions[at].name;
    Diff diff = make_diff(versions[baseline].recordings, versions[at].recordings, options);
    if (at == 1)
      trend.points.front() = {versions.front().name, std::nullopt, "", diff.run_counts[0], diff.times[0]};
    for (const Finding& finding : diff.findings) {
      if (diff.verdict != Verdict::not_comparable && finding.id != "other" && finding.id != "unexplained")
        trend.entries.push_back({name, finding});
    }
    const int64_t runs = diff.run_counts[1];
    const int64_t time = diff.times[1];
    const bool died = diff.after_has_dead_run;
    trend.points.push_back({name, std::move(diff), versions[baseline].name, runs, time});
    // A version whose runs died is stepped over, so that it does not hide the next one's change.
    if (!died) baseline = at;
  }
  return trend;
}

Document trend_document(const Trend& trend) {
  return {trend_headline(trend), versions_table(trend), entries_table(trend)};
}

}  // namespace hindsight::diff
