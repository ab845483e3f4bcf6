#include "analyzer/sql/engine.h"
#include "analyzer/sql/schema.h"
#include "cli/commands/commands.h"
#include "cli/output/output.h"
#include "cli/reading.h"

namespace hindsight {
namespace {

constexpr size_t kRowsOnScreen = 50;

struct SqlOptions {
  std::string query;
  std::vector<std::string> inputs;
  bool schema = false;
  OutputOptions output;
};

int run_sql(const SqlOptions& options) {
  if (options.schema) {
    print(sql::schema_document(), options.output);
    return 0;
  }
  const OutputOptions& output = options.output;
  const bool for_people = output.format == "text" || output.format == "markdown";
  const size_t shown = output.top.value_or(for_people ? kRowsOnScreen : 0);

  refuse_if_swapped(options.inputs.back(), options.query, "sql QUERY INPUT");
  // As `report` does, so that both number the origins alike.
  Inputs inputs = open_inputs(options.inputs, Logs::read);
  sql::Engine engine(warning_reader_for(inputs));
  Document document{engine.table(options.query, shown == 0 ? SIZE_MAX : shown)};
  add_losses(document, engine.origins(), output.format);
  print(std::move(document), output);
  return 0;
}

}  // namespace

Action declare_sql(Command& command) {
  const auto options = std::make_shared<SqlOptions>();
  command.text("QUERY", options->query, "", "One SELECT statement in SQLite's dialect");
  command.texts("INPUT", options->inputs, "Captures, traces or folders of them");
  command.lone_flag("--schema", options->schema, "Describe the tables and their columns instead");
  declare_output_options(command, options->output);
  command.examples(
      "  hindsight sql --schema\n"
      "  hindsight sql \"SELECT name, count(*), median(duration_ns) FROM kernels GROUP BY name\" run.hind\n"
      "  hindsight sql \"SELECT * FROM copies WHERE source_memory = 'pageable'\" --format csv ranks/");
  return [options] { return run_sql(*options); };
}

}  // namespace hindsight
