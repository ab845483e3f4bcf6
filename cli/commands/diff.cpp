#include "analyzer/diff/diff_document.h"
#include "analyzer/diff/gate.h"
#include "analyzer/diff/summarise.h"
#include "analyzer/logs/machine_diff.h"
#include "cli/commands/commands.h"
#include "cli/diff_options.h"
#include "cli/html/page.h"
#include "cli/output/junit.h"
#include "cli/quantities.h"
#include "cli/reading.h"
#include "converters/text_stream.h"

namespace hindsight {
namespace {

constexpr int kExitRegressed = 1;
constexpr int kExitUndecided = 3;

struct GateOptions : DiffOptions {
  std::string before;
  std::string after;
  std::string max_slowdown;
  std::string budgets;
};

std::vector<diff::Budget> read_budgets(const std::string& path) {
  constexpr size_t kLargest = size_t{1} << 20;
  const File file = File::open_for_reading(path);
  if (file.size() > kLargest)
    throw Error(path, "is over 1 MiB, so it is no file of budgets. Check the path.");
  return diff::parse_budgets(to_utf8(file.read_at(0, file.size())), path);
}

// A page travels on its own, so it names the sides.
void show(Document document, const GateOptions& options) {
  if (options.output.format != "html") return print(std::move(document), options.output);
  const std::string sides = options.before + " → " + options.after;
  std::fputs(html::document_page(std::move(document), options.output.top, sides).c_str(), stdout);
  finish_output();
}

int run_diff(const GateOptions& options) {
  diff::Options wanted = options.parsed();
  if (!options.budgets.empty()) wanted.budgets = read_budgets(options.budgets);
  if (!options.max_slowdown.empty())
    wanted.budgets.push_back({"step", "", parse_percentage("--max-slowdown", options.max_slowdown)});
  Inputs before_inputs = open_inputs({options.before}, Logs::if_alone);
  Inputs after_inputs = open_inputs({options.after}, Logs::if_alone);
  const auto compare_machines = [&](const Reader& before, const Reader& after) {
    show(machine_diff_document(diff_machines(before, after)), options);
    return wanted.budgets.empty() ? 0 : kExitUndecided;
  };
  const bool shows_machines = options.output.format != "junit";
  if (shows_machines && before_inputs.are_logs_by_format() && after_inputs.are_logs_by_format())
    return compare_machines(warning_reader_for(before_inputs), warning_reader_for(after_inputs));
  const std::vector<diff::Recording> before = read_recordings(before_inputs);
  const std::vector<diff::Recording> after = read_recordings(after_inputs);
  if (shows_machines && are_only_logs(before) && are_only_logs(after))
    return compare_machines(reader_for(before_inputs), reader_for(after_inputs));
  const diff::Diff result = diff::make_diff(before, after, wanted);
  if (options.output.format == "junit") {
    print_junit(result);
  } else {
    show(diff::diff_document(result, options.output.top.has_value()), options);
  }
  using Outcome = diff::Check::Outcome;
  const Outcome outcome = result.is_gate ? diff::gate_outcome(result) : Outcome::passed;
  return outcome == Outcome::passed ? 0 : outcome == Outcome::failed ? kExitRegressed : kExitUndecided;
}

}  // namespace

Action declare_diff(Command& command) {
  const auto options = std::make_shared<GateOptions>();
  command.text("BEFORE", options->before, "",
               "A capture, a trace, a summary, a bundle, a log or a folder of them");
  command.text("AFTER", options->after, "", "The same, after the change");
  command.nonempty_text("--max-slowdown", options->max_slowdown, "PERCENT",
                        "Be a gate: exit with 0 if shown to be within this, 1 if over it, and otherwise 3");
  command.nonempty_text("--budgets", options->budgets, "FILE",
                        "Be a gate on lines such as `kernel attention 5%`");
  declare_diff_options(command, *options, {"junit"});
  command.examples(
      "  hindsight diff old.hind new.hind\n"
      "  hindsight diff dev-box.hind nvidia-bug-report.log.gz\n"
      "  hindsight diff --max-slowdown 2% driver-570/ driver-580/\n"
      "  hindsight diff --budgets budgets.txt --format junit base.summary.json runs/\n"
      "  hindsight diff --max-slowdown 2% --format html driver-570/ driver-580/ > sign-off.html\n"
      "  hindsight diff --format markdown before.json.gz after.json.gz");
  return [options] { return run_diff(*options); };
}

}  // namespace hindsight
