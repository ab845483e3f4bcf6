#include "analyzer/report.h"

#include <fmt/format.h>

#include "analyzer/bounded_summary.h"
#include "analyzer/environment.h"
#include "analyzer/findings_table.h"
#include "analyzer/kernels/kernel_findings.h"
#include "analyzer/logs/findings.h"
#include "analyzer/origin_table.h"
#include "analyzer/profile/tables.h"
#include "analyzer/rules/rules.h"
#include "analyzer/stats.h"
#include "analyzer/telemetry_logs.h"

namespace hindsight {
namespace {

using enum Importance;

constexpr size_t kTopRows = 10;
constexpr size_t kGpuRows = 8;
constexpr Grouping kRangeGrouping{.by_stem = true};

// A stretch of the findings. With no key, data formats leave it out.
Table findings_for_people(std::string title, const std::vector<Finding>& findings, size_t first, size_t end) {
  Table table = findings_table(findings);
  table.key.clear();
  table.title = std::move(title);
  table.rows = end - first;
  table.at = [first, at = std::move(table.at)](size_t row, size_t column) { return at(first + row, column); };
  return table;
}

// How many of the first findings make up the post-mortem. There is none if no program ran, or if it ran well.
size_t count_trouble(const Report& report) {
  const auto is_trouble = [](const Finding& it) {
    return it.severity == hind::Note::ERROR ||
           (it.severity == hind::Note::WARNING && it.id == "unfinished-work");
  };
  const bool ran = std::ranges::any_of(
      report.analysis.origins, [](const Origin& it) { return it.activity.known() || it.facts.has_ending(); });
  const auto last = std::find_if(report.findings.rbegin(), report.findings.rend(), is_trouble);
  return ran ? report.findings.rend() - last : 0;
}

Table gpu_table(const Analysis& analysis) {
  using Gpu = GpuActivity;
  const auto origin_of = [&](const Gpu& gpu) -> const Origin& { return analysis.origins[gpu.origin]; };
  const bool any_graphs = std::ranges::any_of(analysis.gpus, [](const Gpu& gpu) { return gpu.graphs > 0; });
  // A counter report holds kernels and nothing of when they ran.
  const auto if_timed = [=](const std::function<Cell(const Gpu&)>& value) {
    return [=](const Gpu& gpu) { return origin_of(gpu).has_timeline() ? value(gpu) : Cell(); };
  };
  const Importance of_origin = analysis.origins.size() > 1 ? high : data_only;
  Table table = table_of<Gpu>(
      "gpus", "GPUs", analysis.gpus,
      {{{"device", "GPU", Unit::identifier}, [](const Gpu& gpu) { return count_cell(gpu.ordinal); }},
       {{"name", "Name", Unit::text, high},
        [](const Gpu& gpu) { return text_or_unknown(gpu.device.name()); }},
       {{"uuid", "UUID", Unit::text, data_only},
        [](const Gpu& gpu) { return text_or_unknown(gpu.device.uuid()); }},
       {{"file", "File", Unit::path, of_origin}, [=](const Gpu& gpu) { return origin_of(gpu).file; }},
       {{"rank", "Rank", Unit::identifier, of_origin},
        [=](const Gpu& gpu) { return rank_of(origin_of(gpu)); }},
       {{"span_ns", "Span", Unit::nanoseconds},
        if_timed([](const Gpu& gpu) { return gpu.span.known() ? Cell(gpu.span.length()) : Cell(); })},
       {{"busy_ns", "Busy", Unit::nanoseconds}, [](const Gpu& gpu) { return gpu.busy; }},
       {{"busy_share", "Of span", Unit::fraction}, if_timed([](const Gpu& gpu) {
          return gpu.span.length() > 0 ? Cell(1.0 * gpu.busy / gpu.span.length()) : Cell();
        })},
       {{"kernel_ns", "Kernels", Unit::nanoseconds, medium}, [](const Gpu& gpu) { return gpu.kernels; }},
       {{"copy_ns", "Copies", Unit::nanoseconds, medium},
        if_timed([](const Gpu& gpu) { return gpu.copies; })},
       {{"memset_ns", "Memsets", Unit::nanoseconds, low},
        if_timed([](const Gpu& gpu) { return gpu.memsets; })},
       {{"graph_ns", "Graphs", Unit::nanoseconds, any_graphs ? high : data_only},
        if_timed([](const Gpu& gpu) { return gpu.graphs; })}});
  table.limit_to(16);
  return table;
}

Table last_lines_table(const Report& report) {
  Table table = log_table(report.last_lines, report.analysis.origins);
  table.key = "last_lines";
  table.title = "Last log lines";
  table.limit_to(3 * kTopRows);
  return table;
}

Table brief_telemetry_table(const Report& report) {
  Table table = telemetry_table(report.telemetry, report.analysis.origins);
  table.notable_rows = 12;
  table.other_rows = "more in `hindsight stats telemetry`";
  return table;
}

Table top_table(std::string_view key, std::string title, const Summary& summary, Grouping grouping) {
  Table table = summary_table(stats_table(key), summary, grouping);
  table.title = std::move(title);
  table.notable_rows = kTopRows;
  table.other_rows = "more in `hindsight stats " + table.key + (grouping.by_stem ? " --by stem`" : "`");
  return table;
}

}  // namespace

Report make_report(const Reader& read, const ReportVisit& visit) {
  BoundedSummarySink kernels(stats_table("kernels").kinds, {});
  BoundedSummarySink ranges(stats_table("ranges").kinds, kRangeGrouping);
  TelemetrySink telemetry;
  TelemetryLogSink telemetry_logs;
  LogTailSink logs(kTopRows);
  ProfileSink profiles({.most_values = 0});
  logs::ScanSink log_scan;
  StateSink state;
  Report report;
  report.profile.keeps_each_step = visit != nullptr;
  report.analysis =
      analyse(read, {&kernels, &ranges, &telemetry, &telemetry_logs, &logs, &profiles, &log_scan, &state},
              [&](const Timeline& it) {
                report.profile.add(it);
                if (visit) visit(it, report.profile);
              });
  report.profile.finish();
  report.kernels = kernels.finish();
  report.ranges = ranges.finish();
  report.telemetry = telemetry.finish(report.analysis.origins);
  const bool uses_gpu = std::ranges::any_of(report.telemetry, &Series::used_by_run);
  std::erase_if(report.telemetry, [&](const Series& it) {
    return !is_headline(it) || (uses_gpu && it.device != kMissing && !it.used_by_run);
  });
  report.logs = diagnose(log_scan.finish(), state.finish(report.analysis.origins), report.analysis.origins);
  report.last_lines = logs.finish();
  std::erase_if(report.last_lines,
                [&](const LogLine& it) { return report.analysis.origins[it.origin].is_logs(); });
  if (!report.analysis.complete()) {
    std::erase_if(report.last_lines,
                  [&](const LogLine& it) { return report.analysis.origins[it.origin].complete(); });
  }
  add_telemetry_findings(telemetry_logs.finish(), report.analysis.origins, report.findings);
  for (const Rule rule : rules()) rule(report, report.findings);
  add_kernel_findings(report.analysis, profiles, report.findings);
  std::ranges::stable_sort(report.findings, std::greater(), [](const Finding& it) {
    // With no stake, trouble goes before what costs time, and context after it.
    return std::pair(it.severity, it.stake_ns.value_or(it.severity == hind::Note::INFO ? 0 : INT64_MAX));
  });
  return report;
}

Document report_document(Report& report) {
  const Analysis& analysis = report.analysis;
  const auto of_profile = [&](std::string_view key, size_t rows) {
    Table table = profile_table(key, report.profile, analysis.origins, rows);
    table.other_rows = fmt::format("more in `hindsight stats {}`", key);
    return table;
  };
  const auto for_data = [](Table table, bool only = true) {
    table.data_only = only;
    return table;
  };
  const size_t trouble = count_trouble(report);
  Table tree = of_profile("tree", kTopRows + 2);
  Table last_lines = last_lines_table(report);
  last_lines.data_only = trouble == 0 && analysis.complete();
  return {Record{.entries = {{{"complete", "Complete", Unit::text, data_only}, analysis.complete()}}},
          findings_for_people("Post-mortem", report.findings, 0, trouble),
          for_data(findings_table(report.findings)),
          std::move(last_lines),
          origin_table(analysis.origins),
          log_files_table(report.logs),
          problems_table(report.logs),
          gpu_incidents_table(report.logs, analysis.origins),
          findings_for_people(trouble > 0 ? "Other findings" : "Findings", report.findings, trouble,
                              report.findings.size()),
          of_profile("breakdown", kGpuRows),
          of_profile("idle", kGpuRows),
          of_profile("step_summary", kGpuRows),
          of_profile("ranks", kGpuRows),
          for_data(of_profile("collectives", kTopRows)),
          for_data(of_profile("critical_path", kGpuRows),
                   std::ranges::none_of(report.profile.lanes, &LaneProfile::has_work)),
          for_data(gpu_table(analysis), report.profile.lanes.size() >= analysis.gpus.size()),
          top_table("kernels", "Top kernels", report.kernels, {}),
          tree,
          for_data(top_table("ranges", "Top ranges", report.ranges, kRangeGrouping), tree.rows > 0),
          of_profile("launches", kGpuRows),
          of_profile("bandwidth", 4),
          of_profile("memory", kGpuRows),
          brief_telemetry_table(report),
          environment_record(analysis.environment())};
}

}  // namespace hindsight
