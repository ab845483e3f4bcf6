#include <fmt/format.h>

#include <cstring>
#include <ctime>

#include "analyzer/filter.h"
#include "analyzer/logs/case.h"
#include "analyzer/logs/merged_log.h"
#include "cli/commands/commands.h"
#include "cli/log_lines.h"
#include "cli/messages.h"
#include "cli/output/output.h"
#include "cli/output/plain_text.h"
#include "cli/quantities.h"
#include "cli/read_origins.h"
#include "cli/reading.h"

namespace hindsight {
namespace {

using logs::Line;

struct LogsOptions {
  std::vector<std::string> inputs;
  std::string grep;
  std::string severity;
  std::string source;
  std::string file;
  std::string gpu;
  std::string since;
  std::string until;
  std::string time_range;
  std::vector<int64_t> boots;
  OutputOptions output;
};

int64_t parse_date(const std::string& option, const std::string& text, int64_t if_empty) {
  if (text.empty()) return if_empty;
  for (const char* format :
       {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    const char* rest = strptime(text.c_str(), format, &parts);
    if (rest != nullptr && (*rest == '\0' || std::strcmp(rest, "Z") == 0))
      return std::clamp<int64_t>(timegm(&parts), 0, INT64_MAX / logs::kSecond) * logs::kSecond;
  }
  throw Error(option, "'" + text + "' is not a time. Write it in UTC, such as '2024-03-05 11:00:00'.");
}

std::string place_of(const Line& line, const std::string& input) {
  const std::string file = cited_file(input, line.group->file);
  return line.number == kMissing ? file + " (" + line.group->source + ")"
                                 : fmt::format("{}:{}", file, line.number);
}

void print_line(std::string_view time, const std::string& place, std::string_view text) {
  std::string line = fmt::format("{}{}: {}", time, place, text);
  std::ranges::replace(line, '\t', ' ');
  line = printable(line) + '\n';
  std::fwrite(line.data(), 1, line.size(), stdout);
}

std::string gpus_text(const logs::LineSink& sink, const std::vector<Origin>& origins) {
  std::set<std::string> gpus = sink.gpus();
  for (const Origin& origin : origins) {
    for (const hind::Device& device : origin.facts.device()) {
      const std::string slot = logs::pci_slot(device.pci_bus());
      gpus.erase(slot);
      gpus.insert(std::to_string(device.ordinal()) + (slot.empty() ? "" : " (" + slot + ")"));
    }
  }
  for (const Origin& origin : origins) {
    if (const std::string listed = origin.setting("gpu.pci_bus"); gpus.empty() && !listed.empty())
      gpus.insert(listed);
  }
  return gpus.empty() ? "The input has no recorded GPU, and no driver's message names one."
                      : "The input's GPUs: " + logs::list_text({gpus.begin(), gpus.end()}) + ".";
}

class Printer {
 public:
  explicit Printer(const LogsOptions& options)
      : options_(options),
        window_{parse_date("--since", options.since, INT64_MIN),
                parse_date("--until", options.until, INT64_MAX)},
        offsets_(options.time_range.empty() ? Interval()
                                            : parse_time_range("--time-range", options.time_range)),
        inputs_(open_inputs(options.inputs, Logs::read)) {
    if (!options.grep.empty()) filter_.text = name_pattern(options.grep);
    if (!options.severity.empty())
      filter_.severity = std::ranges::find(kSeverities, options.severity) - kSeverities.begin();
    filter_.source = options.source;
    if (options.gpu.empty()) return;
    OriginSink facts(OriginSink::Depth::facts_only);
    filter_.gpu =
        logs::gpu_filter(options.gpu, is_one_log() ? std::vector<Origin>() : reader_for(inputs_)(facts, {}));
  }

  void run() {
    const bool needs_all_lines = !options_.boots.empty() || !options_.since.empty() ||
                                 !options_.until.empty() || offsets_.known() ||
                                 options_.output.format != "text" || options_.output.top;
    if (is_one_log() && !needs_all_lines) {
      stream();
    } else {
      merge();
    }
    finish_output();
  }

 private:
  bool is_one_log() const { return inputs_.files().size() == 1 && inputs_.files().front().is_plain_log(); }

  bool is_wanted_file(const Line& line, const std::string& input) const {
    return options_.file.empty() ||
           cited_file(input, line.group->file).find(options_.file) != std::string::npos;
  }

  // Silence would read as a clean log.
  void tell_of_no_lines(const logs::LineSink& sink, const std::vector<Origin>& origins) const {
    const std::set<std::string> sources = sink.sources();
    if (sources.empty()) return tell("the input has no log lines.");
    std::string message = "no line matches the filters.";
    if (!options_.source.empty())
      message += fmt::format(" The input's sources: {}.", fmt::join(sources, ", "));
    if (!options_.gpu.empty()) message += " " + gpus_text(sink, origins);
    tell(message);
  }

  void stream() {
    const std::string& input = inputs_.files().front().name();
    bool printed = false;
    logs::LineSink sink(filter_, [&](const Line& line, std::string_view text) {
      if (!is_wanted_file(line, input)) return;
      print_line("", place_of(line, input), text);
      printed = true;
    });
    OriginSink facts(OriginSink::Depth::facts_only);
    const std::vector<Origin> origins = read_origins(inputs_, facts, {&sink});
    std::ranges::for_each(loss_messages(origins), warn);
    if (!printed) tell_of_no_lines(sink, origins);
  }

  void narrow_to_time_range(const std::vector<Origin>& origins) {
    const auto recording = std::ranges::find(origins, false, &Origin::is_logs);
    const auto zero =
        recording == origins.end() ? std::nullopt : logs::RunClock(*recording).to_unix(recording->zero());
    if (!zero) throw Error("--time-range", "needs a recording that knows its date. Use --since and --until.");
    if (offsets_.begin != INT64_MIN) window_.begin = std::max(window_.begin, end_of(*zero, offsets_.begin));
    window_.end = std::min(window_.end, end_of(*zero, offsets_.end));
  }

  void merge() {
    LineSpool spool;
    logs::LineSink sink(filter_, [&](const Line& line, std::string_view text) { spool.add(line, text); });
    OriginSink survey(OriginSink::Depth::survey_events);
    const std::vector<Origin> origins = warning_reader_for(inputs_)(survey, {&sink});
    if (offsets_.known()) narrow_to_time_range(origins);
    const bool windowed = window_.begin != INT64_MIN || window_.end != INT64_MAX;
    logs::MergedClock clock(origins);
    std::vector<LogEntry> entries = spool.entries(clock, [&](const Line& line, const LogEntry& entry) {
      if (windowed && (entry.unix_ns < std::max<int64_t>(window_.begin, 0) || entry.unix_ns >= window_.end))
        return false;
      if (!options_.boots.empty() && std::ranges::count(options_.boots, line.boots_back()) == 0) return false;
      return is_wanted_file(line, origins[line.group->origin].file);
    });
    if (!sink.is_one_text_log()) std::ranges::stable_sort(entries, {}, &LogEntry::unix_ns);
    if (const size_t top = options_.output.top.value_or(0); top > 0 && top < entries.size())
      entries.resize(top);
    std::ranges::for_each(clock.assumptions(), tell);
    if (entries.empty()) tell_of_no_lines(sink, origins);
    if (options_.output.format != "text")
      return print({lines_table(entries, spool, origins)}, options_.output);

    const std::string no_time = fmt::format("{:<{}}", "-", logs::unix_time_text(0, 6).size() + 2);
    for (const LogEntry& entry : entries) {
      const auto [line, text] = spool.at(entry.offset);
      print_line(is_one_log()        ? ""
                 : entry.unix_ns < 0 ? no_time
                                     : logs::unix_time_text(entry.unix_ns, 6) + "  ",
                 place_of(line, origins[line.group->origin].file), text);
    }
  }

  const LogsOptions& options_;
  Interval window_;
  Interval offsets_;
  Inputs inputs_;
  logs::LineFilter filter_;
};

}  // namespace

Action declare_logs(Command& command) {
  const auto options = std::make_shared<LogsOptions>();
  command.texts("INPUT", options->inputs, "Logs, bundles, captures, or folders or archives of them");
  command.text("--grep", options->grep, "PATTERN", "Only lines that contain this text or regular expression");
  command.choice("--severity", options->severity, kSeverities, "Only lines this serious or worse");
  command.text("--source", options->source, "NAME",
               "Only lines from this source, such as kernel, nccl or stderr");
  command.text("--file", options->file, "TEXT", "Only files whose path contains this");
  command.text("--gpu", options->gpu, "GPU", "Only lines that name this GPU: a number, PCI address or UUID");
  command.text("--since", options->since, "TIME", "Only lines from this time on, in UTC");
  command.text("--until", options->until, "TIME", "Only lines before this time");
  command.text("--time-range", options->time_range, "FROM:TO",
               "Only lines from this long into the recording");
  command.ids("--boot", options->boots, "Only these boots: 0 is a log's last, -1 the one before");
  declare_output_options(command, options->output);
  command.examples(
      "  hindsight logs --severity warning nvidia-bug-report.log.gz\n"
      "  hindsight logs --gpu 3b:00 --boot -1 box.hind\n"
      "  hindsight logs --time-range 40s:45s run.hind dmesg.txt");
  return [options] {
    Printer(*options).run();
    return 0;
  };
}

}  // namespace hindsight
