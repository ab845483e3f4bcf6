#include <fmt/format.h>

#include "analyzer/kernels/kernel_presence.h"
#include "analyzer/stats_tables.h"
#include "cli/commands/commands.h"
#include "cli/filter_options.h"
#include "cli/output/output.h"
#include "cli/reading.h"

namespace hindsight {
namespace {

struct TableOptions {
  std::vector<std::string> tables;
  std::vector<std::string> inputs;
  std::string by = "name";
  FilterOptions filter;
  OutputOptions output;
};

int run_stats(const TableOptions& options) {
  std::vector<const StatsTable*> tables(options.tables.size());
  std::ranges::transform(options.tables, tables.begin(),
                         [](const std::string& key) { return &stats_table(key); });
  const Grouping grouping{.by_shape = options.by == "shape", .by_stem = options.by == "stem"};
  check(options.filter);
  Inputs inputs = open_inputs(options.inputs);
  OriginSink survey(OriginSink::Depth::survey_events);
  const Filter filter =
      filter_for(options.filter,
                 options.filter.time_range.empty() ? std::vector<Origin>() : reader_for(inputs)(survey, {}));
  StatsOptions wanted{grouping, filter};
  if (const auto top = options.output.top) wanted.rows_shown = *top == 0 ? SIZE_MAX : *top;
  Stats stats(tables, wanted);
  OriginSink origin_sink(OriginSink::Depth::facts_only);
  KernelPresenceSink kernels;
  std::vector<Sink*> sinks = stats.sinks();
  if (std::ranges::count(options.tables, "kernels") > 0) sinks.push_back(&kernels);
  const std::vector<Origin> origins = warning_reader_for(inputs)(origin_sink, sinks);

  Document document;
  for (Table& table : stats.finish(origins)) {
    if (table.key == "kernels" && kernels.has_only_counters())
      table.if_empty =
          "none are timed, but they have counters: see `hindsight kernel` and `hindsight stats counters`";
    if (table.if_empty.empty()) table.if_empty = options.filter.any() ? "none match the filters" : "none";
    document.emplace_back(std::move(table));
  }
  add_losses(document, origins, options.output.format);
  print(document, options.output);
  return 0;
}

}  // namespace

Action declare_stats(Command& command) {
  const auto options = std::make_shared<TableOptions>();
  std::vector<std::string_view> keys;
  for (const StatsTable& table : stats_tables()) keys.push_back(table.key);
  command.list("TABLES", options->tables, "", fmt::format("Separated by commas: {}", fmt::join(keys, ", ")));
  command.texts("INPUT", options->inputs, "Captures, traces or folders of them");
  command.choice("--by", options->by, {"name", "shape", "stem"},
                 "Group by name; also by launch shape or copy size; or by name without serial numbers");
  declare_filter_options(command, options->filter);
  declare_output_options(command, options->output);
  command.examples(
      "  hindsight stats kernels run.hind\n"
      "  hindsight stats kernels --by shape --name gemm trace.json.gz\n"
      "  hindsight stats api,copies --time-range 2s:2.5s report.sqlite\n"
      "  hindsight stats ranges --by stem --format csv ranks/ > ranges.csv");
  return [options] { return run_stats(*options); };
}

}  // namespace hindsight
