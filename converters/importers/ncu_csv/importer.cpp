// Nsight Compute CSV. The details page has a row for each metric, and the raw page one for each launch.

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>

#include "converters/importers/ncu/launch_writer.h"
#include "converters/importers/ncu_csv/cells.h"
#include "converters/importers/ncu_csv/labels.h"
#include "converters/numeral.h"
#include "converters/registry.h"
#include "converters/sheet.h"
#include "converters/text_stream.h"
#include "formats/ascii.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/machine_text.h"

namespace hindsight::ncu_csv {
namespace {

using machine::trimmed;

constexpr size_t kMostMetricsOfALaunch = size_t{1} << 20;

bool is_header(const CsvRow& titles) {
  const auto has = [&](std::string_view title) { return std::ranges::count(titles, title) > 0; };
  const auto is_metric = [](const std::string& title) { return title.find("__") != std::string::npos; };
  return has("kernel name") && (has("id") || has("process id")) &&
         (has("metric name") || std::ranges::any_of(titles, is_metric));
}

// The profiler's messages and the program's own output can come first.
std::optional<HeaderPlace> place_of_header(std::string_view text) { return find_header(text, is_header); }

// Where each column is. Versions differ in which they have.
struct Header {
  explicit Header(CsvRow row) : titles(std::move(row)) {
    const std::map<std::string_view, size_t*> known{{"id", &id},
                                                    {"process id", &pid},
                                                    {"process name", &process},
                                                    {"kernel name", &kernel},
                                                    {"context", &context},
                                                    {"stream", &stream},
                                                    {"block size", &block},
                                                    {"grid size", &grid},
                                                    {"device", &device},
                                                    {"cc", &capability},
                                                    {"section name", &section},
                                                    {"metric name", &label},
                                                    {"metric unit", &unit},
                                                    {"metric value", &value},
                                                    {"rule description", &advice}};
    for (size_t column = 0; column < titles.size(); ++column) {
      const std::string title = lowered(trimmed(titles[column]));
      if (const auto found = known.find(title); found != known.end()) *found->second = column;
      if (title.find("push/pop_range") != std::string::npos) nvtx = column;
      if (title.find("__") != std::string::npos) metrics.emplace_back(column, title);
    }
  }

  bool is_raw() const { return label == kAbsent; }

  CsvRow titles;
  std::optional<CsvRow> units;                          // On the raw page.
  std::vector<std::pair<size_t, std::string>> metrics;  // On the raw page.
  size_t id = kAbsent, pid = kAbsent, process = kAbsent, kernel = kAbsent, context = kAbsent,
         stream = kAbsent;
  size_t block = kAbsent, grid = kAbsent, device = kAbsent, capability = kAbsent, nvtx = kAbsent;
  size_t section = kAbsent, label = kAbsent, unit = kAbsent, value = kAbsent, advice = kAbsent;
};

std::string_view cell(const CsvRow& row, size_t column) {
  return column < row.size() ? trimmed(row[column]) : "";
}

struct Measurement {
  std::string metric;
  std::string unit;
  std::string value;
};

// A launch whose rows are still being read.
struct PendingLaunch {
  std::pair<int64_t, int64_t> key;  // Its pid and ID.
  ncu::ProfiledLaunch launch;
  std::string name;
  std::string nvtx;
  std::string capability;
  std::vector<Measurement> measurements;
  int64_t headers = 0;  // How many came before its latest row.
};

class CsvSource final : public Source {
 public:
  CsvSource(const File& file, const Needs& needs)
      : file_(file), needs_(needs), sheet_(file, place_of_header) {}

  std::optional<Task> next() override {
    if (ended_) return std::nullopt;
    batch_ = std::make_shared<Batch>();
    writer_.emplace(*batch_, needs_);
    ncu::mark_as_counter_report(batch_->facts);
    batch_->facts.mutable_run()->set_recorder("Nsight Compute");
    for (cells_in_batch_ = 0; !ended_ && cells_in_batch_ < kFullBatchEvents;) {
      sheet_.next() ? read_row() : end();
    }
    return task_giving(batch_);
  }

  double progress() const override { return sheet_.progress(); }

 private:
  void read_row() {
    const Cells row = sheet_.row();
    const int64_t id = header_ ? count_in(sheet_.cell(header_->id)) : kMissing;
    if (id != kMissing) return read_launch(id);
    if (std::ranges::any_of(
            row, [](std::string_view title) { return same_but_for_case(trimmed(title), "kernel name"); }))
      return read_header(copy_of(row));
    if (!header_ || row.size() <= header_->kernel) return;  // A message, or the program's output.
    const bool has_cells = std::ranges::any_of(row, [](std::string_view text) { return !text.empty(); });
    if (!sheet_.cell(header_->kernel).empty() && row.size() >= header_->titles.size()) {
      ++unreadable_rows_;
    } else if (has_cells && sheet_.cell(header_->kernel).empty() && sheet_.cell(header_->id).empty()) {
      header_->units = copy_of(row);
    }
  }

  void read_header(CsvRow row) {
    ++headers_;
    Header header(std::move(row));
    if (header.id == kAbsent || (!header.is_raw() && header.value == kAbsent)) {
      throw Error(file_.name(),
                  "is a Nsight Compute export that lacks the column ID or Metric Value, so it has no single "
                  "launches. Export it again without --print-summary, or give the report itself.");
    }
    // The units hold until a row gives others.
    if (!header_ || header.titles != header_->titles) header_ = std::move(header);
  }

  void read_launch(int64_t id) {
    const Header& header = *header_;
    const size_t last_needed =
        header.is_raw() && !header.metrics.empty() ? header.metrics.back().first : header.value;
    if (sheet_.row().size() <= last_needed || sheet_.cell(header.kernel).empty()) {
      ++unreadable_rows_;
      return;
    }
    const std::pair key(count_in(sheet_.cell(header.pid)), id);
    const std::string_view metric = metric_labelled(sheet_.cell(header.section), sheet_.cell(header.label));
    // A second export can follow the first, with the same process id.
    const bool starts_again = pending_ && pending_->headers != headers_ && !pending_->measurements.empty() &&
                              pending_->measurements.front().metric == metric;
    if (!pending_ || pending_->key != key || header.is_raw() || starts_again) begin_launch(key);
    if (std::exchange(pending_->headers, headers_) != headers_) headers_seen_by_[key] = headers_;

    const std::optional<CsvRow>& units = header.units;
    for (const auto& [column, name] : header.metrics) {
      const std::string_view value = sheet_.cell(column);
      if (!units) check_needs_no_unit(name, value);
      add(name, units ? cell(*units, column) : "", value);
    }
    if (!metric.empty()) add(metric, sheet_.cell(header.unit), sheet_.cell(header.value));
    add_sectors_from(sheet_.cell(header.advice));
  }

  // The details page has these two counts nowhere but in a sentence.
  void add_sectors_from(std::string_view advice) {
    static const RE2 kSectors(
        R"(uncoalesced global .* (\d{1,18}) excessive sectors \(\d+% of the total (\d{1,18}) sectors)");
    int64_t excess = 0;
    int64_t total = 0;
    if (advice.empty() || !RE2::PartialMatch({advice.data(), advice.size()}, kSectors, &excess, &total) ||
        excess > total)
      return;
    add("memory_l2_theoretical_sectors_global", "", std::to_string(total));
    add("memory_l2_theoretical_sectors_global_ideal", "", std::to_string(total - excess));
  }

  void check_needs_no_unit(const std::string& metric, std::string_view value) const {
    static const RE2 kScaled(R"(_time_|bytes|shared_mem_|per_second)");
    const std::optional<Numeral> numeral = Numeral::in(value);
    if (!numeral || !numeral->unit().empty() || metric.starts_with("device__") ||
        metric.find("pct") != std::string::npos || !RE2::PartialMatch(metric, kScaled)) {
      return;
    }
    throw Error(file_.name(),
                fmt::format("has no row of units below its header, so the unit of {} is not known. "
                            "Give the export as it was written.",
                            metric));
  }

  void add(std::string_view metric, std::string_view unit, std::string_view value) {
    if (pending_->measurements.size() == kMostMetricsOfALaunch)
      throw Error(file_.name(), "has a launch with over a million metrics. Export it again.");
    pending_->measurements.push_back({std::string(metric), std::string(unit), std::string(value)});
  }

  void begin_launch(std::pair<int64_t, int64_t> key) {
    finish_launch();
    const Header& header = *header_;
    const auto seen = headers_seen_by_.find(key);
    if (seen != headers_seen_by_.end() && seen->second == headers_ && !header.is_raw()) {
      throw Error(file_.name(),
                  fmt::format("the rows of launch {} are not together. Sort the file by ID.", key.second));
    }
    const auto [grid_x, grid_y, grid_z] = dimensions_in(sheet_.cell(header.grid));
    const auto [block_x, block_y, block_z] = dimensions_in(sheet_.cell(header.block));
    last_id_ = std::max(key.second, last_id_ + 1);
    pending_ =
        PendingLaunch{.key = key,
                      .launch = {.id = last_id_,
                                 .track = {.pid = key.first,
                                           .device = count_in(sheet_.cell(header.device)),
                                           .context = count_in(sheet_.cell(header.context)),
                                           .stream = count_in(sheet_.cell(header.stream))},
                                 .shape = {grid_x, grid_y, grid_z, block_x, block_y, block_z}},
                      .name = std::string(sheet_.cell(header.kernel)),
                      .nvtx = nvtx_context_in(sheet_.cell(header.nvtx), cell(header.titles, header.nvtx)),
                      .capability = std::string(sheet_.cell(header.capability))};
    if (std::exchange(last_pid_, key.first) != key.first && !sheet_.cell(header.process).empty()) {
      hind::Process& process = *batch_->facts.add_process();
      process.set_pid(key.first);
      process.set_name(std::string(sheet_.cell(header.process)));
    }
  }

  void finish_launch() {
    if (!pending_) return;
    learn_decimal_mark(pending_->measurements);
    for (const Measurement& measurement : pending_->measurements) write(measurement);
    static const RE2 kCapability(R"((\d{1,3})(?:[.,](\d))?\d*)");
    int major = 0;
    if (std::string minor; RE2::FullMatch(pending_->capability, kCapability, &major, &minor)) {
      writer_->add(writer_->metric_named("device__attribute_compute_capability_major"), major);
      writer_->add(writer_->metric_named("device__attribute_compute_capability_minor"),
                   minor.empty() ? 0 : minor[0] - '0');
    }
    ncu::ProfiledLaunch& launch = pending_->launch;
    launch.start = clock_;
    launch.name = pending_->name;
    launch.nvtx = pending_->nvtx;
    clock_ = end_of(clock_, writer_->finish(launch));
    cells_in_batch_ += pending_->measurements.size() + 1;
    pending_.reset();
  }

  // Values without a unit can be lists, such as "0,1", so those with one are asked first.
  void learn_decimal_mark(const std::vector<Measurement>& measurements) {
    for (const bool with_unit : {true, false}) {
      for (const Measurement& measurement : measurements) {
        if (decimal_mark_) return;
        const std::optional<Numeral> numeral = Numeral::in(measurement.value);
        if (!numeral || numeral->fits('.') == numeral->fits(',') || measurement.unit.empty() == with_unit)
          continue;
        if (with_unit || numeral->fits('.') || measurement.metric.find('.') != std::string::npos)
          decimal_mark_ = numeral->fits('.') ? '.' : ',';
      }
    }
  }

  void write(const Measurement& measurement) {
    const ncu::LaunchWriter::Metric metric = writer_->metric_named(measurement.metric);
    const std::optional<Numeral> numeral = Numeral::in(measurement.value);
    if (!numeral) return writer_->add_text(metric, measurement.value);
    const std::string_view unit = numeral->unit().empty() ? measurement.unit : numeral->unit();
    const char mark = decimal_mark_.value_or('.');
    if (!numeral->fits(mark) && unit.empty()) return writer_->add_text(metric, measurement.value);
    // "1,234" is the profiler's usual spelling, but "1.234" could be either.
    const bool doubtful =
        !decimal_mark_ && numeral->fits(',') &&
        measurement.value.find_first_of(sheet_.separator() == ',' ? "." : ".,") != std::string::npos;
    if (!numeral->fits(mark) || doubtful) {
      throw Error(
          file_.name(),
          fmt::format(
              "cannot tell the decimal mark from the thousands separator in \"{}\", the {} of launch {}. "
              "Export it again with LC_ALL=C.",
              measurement.value, measurement.metric, pending_->key.second));
    }
    const int exponent = exponent_of(unit);
    double reading = numeral->value(mark, exponent);
    // 9,216 bytes are printed as 9.22 Kbyte, and 9,220 would change the occupancy.
    if (measurement.metric.starts_with("launch__shared_mem_"))
      reading = roundest_near(reading, numeral->step(mark, exponent) / 2);
    writer_->add(metric, reading);
  }

  void end() {
    ended_ = true;
    finish_launch();
    sheet_.add_losses(batch_->facts);
    if (unreadable_rows_ > 0) {
      add_gap(batch_->facts, hind::Gap::DAMAGED,
              fmt::format("Rows that lack an ID, a kernel or a value were skipped: {}.", unreadable_rows_));
    }
  }

  const File& file_;
  const Needs needs_;
  Sheet sheet_;
  std::optional<Header> header_;
  int64_t headers_ = 0;
  std::map<std::pair<int64_t, int64_t>, int64_t> headers_seen_by_;  // By pid and ID.
  std::optional<char> decimal_mark_;
  std::optional<PendingLaunch> pending_;
  std::shared_ptr<Batch> batch_;
  std::optional<ncu::LaunchWriter> writer_;
  size_t cells_in_batch_ = 0;
  int64_t last_id_ = kMissing;
  int64_t last_pid_ = kMissing;
  int64_t clock_ = 0;
  int64_t unreadable_rows_ = 0;
  bool ended_ = false;
};

bool recognise(std::string_view head) { return place_of_header(to_utf8(head)).has_value(); }

std::unique_ptr<Source> open(const File& file, const std::string&, const Needs& needs) {
  return std::make_unique<CsvSource>(file, needs);
}

}  // namespace

const Importer kImporter{"Nsight Compute CSV", recognise, open, true};

}  // namespace hindsight::ncu_csv
