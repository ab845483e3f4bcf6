#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "collector/counters/options.h"
#include "collector/counters/recording.h"
#include "collector/launcher/commands.h"
#include "collector/launcher/output_name.h"
#include "collector/launcher/record.h"
#include "collector/messages.h"
#include "formats/quantity.h"

namespace hindsight::launcher {
namespace {

constexpr char kKeepGroup[] = "What to keep";
constexpr int kMostRepeats = 9999;
constexpr int64_t kSmallestKeptBytes = 100'000;

const UnitFactors kTimeUnits{{"", 1e9},   {"us", 1e3},   {"ms", 1e6},   {"s", 1e9},
                             {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
const UnitFactors kSizeUnits{{"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},    {"GB", 1e9},
                             {"TB", 1e12},    {"M", 1e6},      {"G", 1e9},     {"KiB", 0x1p10},
                             {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};

std::optional<int64_t> amount_in(const std::string& text, const UnitFactors& units) {
  const std::optional<double> amount = quantity(text, units);
  return amount && *amount < 1e18 ? std::optional<int64_t>(std::llround(*amount)) : std::nullopt;
}

bool has_unit(const std::string& text) { return std::isalpha(static_cast<unsigned char>(text.back())) != 0; }

int64_t time_in(const std::string& option, const std::string& text, int64_t least) {
  const std::optional<int64_t> time = amount_in(text, kTimeUnits);
  if (time >= least) return *time;
  throw Error(option,
              "'" + text + "' is not a usable time. Give a number with ms, s, min, h or d, such as 30s.");
}

std::chrono::nanoseconds telemetry_period_in(const std::string& text) {
  constexpr int64_t kShortestNs = 10'000'000;
  if (text == "off") return {};
  if (const auto time = amount_in(text, kTimeUnits); time >= kShortestNs && has_unit(text))
    return std::chrono::nanoseconds(*time);
  throw Error("--telemetry",
              "'" + text + "' is not a period. Give off, or a time of 10ms or more with its unit.");
}

int64_t sample_period_in(const std::string& text) {
  if (const auto time = amount_in(text, kTimeUnits); time >= 100'000 && time <= 100'000'000 && has_unit(text))
    return *time;
  throw Error("--sample-period",
              "'" + text + "' is not a period. Give a time from 100us to 100ms with its unit.");
}

KeepLast keep_last_in(const std::string& text) {
  if (const auto bytes = amount_in(text, kSizeUnits); bytes >= kSmallestKeptBytes)
    return {.bytes = static_cast<uint64_t>(*bytes)};
  // A bare number could be either.
  if (const auto time = amount_in(text, kTimeUnits); time > 0 && has_unit(text)) return {.ns = *time};
  throw Error("--keep-last",
              "'" + text + "' is neither a time such as 60s nor a size such as 500MB, of 100kB or more.");
}

std::pair<std::string, std::string> label_in(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
    throw Error("--label", "'" + text + "' is not KEY=VALUE. Write it as in --label driver=new.");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

struct Request {
  RecordOptions options;
  int repeats = 0;
};

// A failure ends the series: its later runs would be no basis for a comparison.
hind::Ending record_repeatedly(RecordOptions options, int count, HeldSignals& signals) {
  hind::Ending ending;
  const Series series = plan_series(options.output, count, options.force);
  // An earlier series would mix with this one in a diff.
  options.superseded = series.earlier;
  for (const std::string& name : series.names) {
    options.output = name;
    ending = record(options, signals);
    options.superseded.clear();
    while (signals.wait({})) continue;
    if (!ending.has_signal() && ending.exit_status() == 0 && signals.requests_to_end() == 0) continue;
    collector::tell("the series ends with " + name + ", which failed or was interrupted.");
    break;
  }
  return ending;
}

void add_window_options(CLI::App& command, WindowOptions& window) {
  const auto add_time = [&](const std::string& name, int64_t& time, int64_t least, const std::string& help) {
    command
        .add_option_function<std::string>(
            name, [=, &time](const std::string& text) { time = time_in(name, text, least); }, help)
        ->type_name("TIME")
        ->group(kKeepGroup);
  };
  add_time("--delay", window.delay_ns, 0, "Leave out this much of the beginning");
  add_time("--duration", window.duration_ns, 1, "Finish the capture after this long; the program runs on");
  command
      .add_flag("--profiler-api", window.profiler_calls, "Keep what lies between cudaProfilerStart and Stop")
      ->group(kKeepGroup);
  command.add_option("--range", window.range, "Keep what begins while an NVTX range of this name is open")
      ->type_name("NAME")
      ->group(kKeepGroup);
}

}  // namespace

Action declare_record(CLI::App& command) {
  const auto request = std::make_shared<Request>();
  RecordOptions& options = request->options;
  command.add_option("-o,--output", options.output, "The capture; %h is the host, %r the rank, %p the pid")
      ->required()
      ->type_name("FILE");
  command.add_flag("--force", options.force, "Replace the capture if it exists");
  command
      .add_option_function<std::vector<std::string>>(
          "--label",
          [&](const std::vector<std::string>& texts) {
            std::ranges::transform(texts, std::back_inserter(options.labels), label_in);
          },
          "Describe the run; may be repeated")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  command.add_option("--repeat", request->repeats, "Run N times, into the folder given to -o")
      ->check(CLI::Range(1, kMostRepeats).description(""))
      ->type_name("N");
  command.add_flag("--wait-for-children", options.wait_for_children,
                   "Record until every process that the program started has ended");
  command.add_option("--spool", options.spool_parent, "Where records wait to be written; a local disk")
      ->type_name("FOLDER");
  command.add_flag("--whole-graphs", options.whole_graphs,
                   "Time each CUDA graph as a whole instead of node by node");
  command
      .add_option_function<std::string>(
          "--telemetry",
          [&](const std::string& text) { options.telemetry_period = telemetry_period_in(text); },
          "How often to sample the GPUs and the host, or off (default 1s)")
      ->type_name("PERIOD");
  add_window_options(command, options.window);
  command
      .add_option_function<std::string>(
          "--keep-last", [&](const std::string& text) { options.keep = keep_last_in(text); },
          "Keep only the end: at least a time, or at most a size")
      ->type_name("TIME|SIZE")
      ->group(kKeepGroup);
  command
      .add_flag("--no-output", options.no_output,
                "Record none of the program's output, and leave its streams alone")
      ->group(kKeepGroup);
  CLI::Option* sampling = counters::add_record_options(command, options.counters);
  command
      .add_option_function<std::string>(
          "--sample-period",
          [&](const std::string& text) { options.counters.period_ns = sample_period_in(text); },
          "How often to sample the counters (default 1ms)")
      ->needs(sampling)
      ->type_name("PERIOD")
      ->group(counters::kOptionGroup);
  command.footer(
      "Put the program and its arguments after --. Exits with the program's own status.\n"
      "With no program, records the machine until Ctrl-C, SIGTERM or the --duration.\n\n"
      "Examples:\n"
      "  hindsight record -o run.hind -- python3 train.py --steps 100\n"
      "  hindsight record -o before --repeat 5 --label driver=old -- ./app\n"
      "  hindsight record -o box.hind --keep-last 10min -- torchrun --nproc-per-node 8 train.py\n"
      "  hindsight record -o run.hind --counters standard --counter-kernels gemm -- ./app\n"
      "  srun hindsight record -o run-%r.hind --delay 60s --duration 10s -- ./app\n"
      "  hindsight record -o soak.hind --duration 12h");

  return [request](const std::vector<std::string>& program) -> int {
    RecordOptions& chosen = request->options;
    if (program.empty() && (chosen.window.triggered() || request->repeats > 0))
      throw Error("--repeat, --range and --profiler-api need a program. Put it after --.");
    if (program.empty() && chosen.counters.wanted())
      throw Error("--counters and --sample-counters need a program. Put it after --.");
    if (!chosen.counters.metrics.empty() && !chosen.window.range.empty())
      throw Error(
          "--range cannot choose kernels for --counters. Use --counter-kernels, --counter-skip or "
          "--profiler-api.");
    counters::announce_passes(chosen.counters, program);
    chosen.command = program;
    chosen.output = expand_name(chosen.output);
    HeldSignals signals;
    end_like(request->repeats > 0 ? record_repeatedly(chosen, request->repeats, signals)
                                  : record(chosen, signals));
  };
}

}  // namespace hindsight::launcher
