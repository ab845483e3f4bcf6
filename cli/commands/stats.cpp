#include "analyzer/stats.h"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <sstream>

#include "analyzer/log_tail.h"
#include "analyzer/telemetry.h"
#include "cli/commands/commands.h"
#include "cli/output/output.h"
#include "cli/quantities.h"
#include "cli/reading.h"

namespace hindsight {
namespace {

constexpr size_t kRowsOnScreen = 25;

struct Options {
  std::string tables;
  std::vector<std::string> inputs;
  std::string by = "name";
  std::string name;
  std::string time_range;
  Filter filter;
  OutputOptions output;
};

std::vector<const StatsTable*> chosen_tables(const std::string& list) {
  std::vector<const StatsTable*> tables;
  std::istringstream keys(list + ",");
  for (std::string key; std::getline(keys, key, ',');) {
    const StatsTable* table = &stats_table(key);
    if (std::ranges::find(tables, table) == tables.end()) tables.push_back(table);
  }
  return tables;
}

int run(const Options& options) {
  const std::vector<const StatsTable*> tables = chosen_tables(options.tables);
  const Grouping grouping{.by_shape = options.by == "shape", .by_stem = options.by == "stem"};
  Filter filter = options.filter;
  if (!options.name.empty()) filter.name = name_pattern(options.name);
  const bool windowed = !options.time_range.empty();
  const Interval offsets = windowed ? parse_time_range("--time-range", options.time_range) : Interval();

  Inputs inputs = open_inputs(options.inputs);
  if (windowed) {
    OriginSink survey(OriginSink::Depth::survey_events);
    filter.windows = windows_after_start(reader_for(inputs)(survey, {}), offsets);
  }
  TelemetrySink telemetry(filter);
  LogTailSink logs(SIZE_MAX, filter);
  std::map<const StatsTable*, SummarySink> summary_sinks;
  std::vector<Sink*> sinks;
  for (const StatsTable* table : tables) {
    if (table->kinds.front() == hind::SAMPLE) {
      sinks.push_back(&telemetry);
    } else if (table->kinds.front() == hind::LOG) {
      sinks.push_back(&logs);
    } else {
      sinks.push_back(&summary_sinks.try_emplace(table, table->kinds, grouping, filter).first->second);
    }
  }
  OriginSink origin_sink(OriginSink::Depth::facts_only);
  const std::vector<Origin> origins = warning_reader_for(inputs)(origin_sink, sinks);
  const std::vector<std::string> losses = loss_messages(origins);
  const std::vector<Series> series = telemetry.finish(origins);
  const std::vector<LogLine> lines = logs.finish();

  std::deque<Summary> summaries;
  Document document;
  for (const StatsTable* chosen : tables) {
    const Kind kind = chosen->kinds.front();
    Table table =
        kind == hind::SAMPLE ? telemetry_table(series, origins)
        : kind == hind::LOG
            ? log_table(lines, origins)
            : summary_table(*chosen, summaries.emplace_back(summary_sinks.at(chosen).finish()), grouping);
    table.limit_to(kind == hind::LOG ? table.rows : kRowsOnScreen);
    table.if_empty = filter.name || windowed || filter.restricts_tracks() ? "none match the filters" : "none";
    document.emplace_back(std::move(table));
  }
  // These formats travel without the warnings on standard error.
  if (!losses.empty() && (options.output.format == "json" || options.output.format == "markdown")) {
    document.emplace_back(Record{"", "Missing data", {{{"losses", ""}, losses}}});
  }
  print(document, options.output);
  return 0;
}

}  // namespace

Action declare_stats(Command& command) {
  const auto options = std::make_shared<Options>();
  std::vector<std::string_view> keys;
  for (const StatsTable& table : stats_tables()) keys.push_back(table.key);
  command.text("TABLES", options->tables, "", fmt::format("Separated by commas: {}", fmt::join(keys, ", ")));
  command.texts("INPUT", options->inputs, "Captures, traces or folders of them");
  command.choice("--by", options->by, {"name", "shape", "stem"},
                 "Group by name; also by launch shape or copy size; or by name without serial numbers");
  command.text("--name", options->name, "PATTERN", "Only names that contain this text or regular expression");
  command.text("--time-range", options->time_range, "FROM:TO",
               "Only events that start this long into the run");
  command.ids("--device", options->filter.devices, "Only GPU work on these devices; host events are kept");
  command.ids("--process", options->filter.pids, "Only events of these process ids");
  declare_output_options(command, options->output);
  command.examples(
      "  hindsight stats kernels run.hind\n"
      "  hindsight stats kernels --by shape --name gemm trace.json.gz\n"
      "  hindsight stats api,copies --time-range 2s:2.5s report.sqlite\n"
      "  hindsight stats ranges --by stem --format csv ranks/ > ranges.csv");
  return [options] { return run(*options); };
}

}  // namespace hindsight
