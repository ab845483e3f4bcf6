#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <map>

#include "converters/importers/logs/kinds.h"
#include "converters/importers/telemetry/sample_clock.h"
#include "converters/input_file.h"
#include "converters/registry.h"
#include "converters/text_stream.h"
#include "formats/ascii.h"
#include "formats/facts.h"
#include "formats/machine_text.h"
#include "formats/privacy.h"

namespace hindsight::telemetry {
namespace {

constexpr size_t kMostLinesAbove = 12;
constexpr size_t kMostGpus = 4096;
constexpr size_t kMostColumnsNamed = 8;

// DCGM numbers MIG instances apart from GPUs, and does not say whose they are.
constexpr int64_t kFirstGpuInstance = 1000;
constexpr int64_t kFirstComputeInstance = 2000;

bool is_header(const CsvRow& titles) { return Columns(titles).is_header(); }

// A log that merely quotes such a table stays a log.
std::optional<HeaderPlace> place_of_header(std::string_view text) {
  const std::optional<HeaderPlace> place = find_header(text, is_header, kMostLinesAbove);
  if (!place || logs::source_of(text.substr(0, place->offset)) != logs::kUnknownText) return std::nullopt;
  const std::vector<std::string_view> lines = machine::pieces_of(text.substr(place->offset), "\r\n");
  const auto cells = [&](std::string_view line) { return std::ranges::count(line, place->separator); };
  const bool is_one_column = cells(lines.front()) == 0 && lines.front().find('#') == std::string_view::npos;
  static const RE2 kOfDmon(
      R"((?i)[\s",;|]*(#.*|id\b.*|((gpu\S*|switch|cpu\S*|link)[\s",;|]+)?\d[\d\s\pP|n/ax-]*))");
  const size_t of_table = std::ranges::count_if(lines, [&](std::string_view line) {
    return (cells(line) > 0 && cells(line) >= cells(lines.front())) ||
           (is_one_column && line.find_first_of("0123456789") < 8 && line.size() < 16) ||
           RE2::FullMatch(with_plain_spaces(line), kOfDmon);
  });
  constexpr size_t kFewLines = 4;
  return lines.size() - of_table <= std::max(of_table, kFewLines) ? place : std::nullopt;
}

// Rows as `--format=csv,noheader` prints them: told by their units, or by the timestamp.
bool lacks_header(std::string_view text) {
  static const RE2 kRow(
      R"((?:(?:\d{4}/\d\d/\d\d [\d:.]{12}|[\d.]+(?: (?:%|MiB|W|MHz))?|\[.*?\]|N/A|P\d+|0x\w+|(?:Not )?Active|)"
      R"((?:NVIDIA|Tesla|GeForce|Quadro|GPU-|0000)[^,]*)(?:, |$))+)",
      RE2::Latin1);
  static const RE2 kSign(R"(^\d{4}/\d\d/\d\d [\d:.]{12}, |\d (MiB|W|MHz|%)(,|$)|, (NVIDIA|Tesla) .*, \d)",
                         RE2::Latin1);
  constexpr size_t kLinesTried = 3;
  std::vector<std::string> lines = machine::split(text.substr(0, size_t{16} << 10), "\r\n");
  lines.resize(std::min(lines.size(), kLinesTried));
  return !lines.empty() && std::ranges::all_of(lines, [](const std::string& line) {
    return RE2::FullMatch(line, kRow) && RE2::PartialMatch(line, kSign);
  });
}

bool tells_of_failure(std::string_view cell) {
  return has_any(cell, {"ERR!", "Unknown Error", "GPU is lost", "GPU requires reset"});
}

struct Gpu {
  hind::Device device;
  std::map<std::string_view, std::string> settings;
  std::optional<double> first_total;
  std::string failure;  // The first cell that told of one.
  bool described = false;
};

class LogSource final : public Source {
 public:
  explicit LogSource(const File& file) : sheet_(file, place_of_header) {
    sheet_.next();
    read_header(Columns(copy_of(sheet_.row())));
    if (columns_.tool != Tool::query) sheet_.split_at_spaces();
  }

  std::optional<Task> next() override {
    if (ended_) return std::nullopt;
    batch_ = std::make_shared<Batch>();
    add_setting(batch_->facts, "content", "telemetry");
    name_counters();
    constexpr size_t kRowsBetweenChecks = 256;
    for (size_t rows = 1; !ended_ && (rows % kRowsBetweenChecks != 0 || !batch_->full()); ++rows) {
      ended_ = !sheet_.next();
      ended_ ? end() : read_row();
    }
    if (clock_.zero()) batch_->facts.mutable_run()->set_time_zero_ns(*clock_.zero());
    return task_giving(batch_, ended_);
  }

  double progress() const override { return sheet_.progress(); }

 private:
  void read_header(Columns columns) {
    columns_ = std::move(columns);
    header_ = copy_of(sheet_.row());
    units_.clear();
    std::vector<size_t> numbers;
    for (const Column& column : columns_.counters) numbers.push_back(column.at);
    sheet_.set_number_columns(std::move(numbers));
    last_cell_had_unit_ = false;
  }

  void name_counters() {
    names_.clear();
    for (const Column& column : columns_.counters)
      names_.push_back(batch_->definitions.text.intern(column.meaning->name));
  }

  // The tools repeat their header, and a log that was appended to can change it.
  void read_words() {
    if (std::ranges::equal(sheet_.row(), header_) || std::ranges::equal(sheet_.row(), units_)) return;
    if (Columns columns(copy_of(sheet_.row()));
        columns.is_header() && (columns.tool == Tool::query) == (columns_.tool == Tool::query)) {
      read_header(std::move(columns));
      return name_counters();
    }
    const std::string first = lowered(sheet_.cell(0));
    if (first.starts_with('#') || first == "id" || first == "idx") {
      units_ = copy_of(sheet_.row());
      return;
    }
    constexpr size_t kLongestUnit = 5;
    const auto is_unit = [](std::string_view cell) { return cell.size() <= kLongestUnit; };
    if (std::ranges::none_of(sheet_.line(), is_letter) ||
        (columns_.tool == Tool::query && std::ranges::all_of(sheet_.row(), is_unit)))
      return;
    if (sheet_.row_is_open() && !header_.empty() && header_.front().starts_with(sheet_.cell(0))) return;
    add_message();
  }

  // Such as that a GPU has fallen off the bus.
  void add_message() {
    Definitions& definitions = batch_->definitions;
    const Attribute source{definitions.text.intern("source"), definitions.text.intern("nvml")};
    (*batch_)[hind::LOG].append({.start = last_time_,
                                 .name = definitions.text.intern(mask_secrets(sheet_.line())),
                                 .attributes = definitions.attributes.intern({&source, 1})});
  }

  // Whether the row is meant as samples, however damaged.
  bool holds_samples() const {
    const auto begins_with_digit = [&](size_t at) {
      return !sheet_.cell(at).empty() && is_digit(sheet_.cell(at).front());
    };
    if (columns_.tool != Tool::query) return begins_with_digit(columns_.entity == 0 ? 1 : 0);
    if (begins_with_digit(columns_.time) || begins_with_digit(columns_.index)) return true;
    return std::ranges::any_of(columns_.counters, [&](const Column& it) {
      const std::string_view cell = sheet_.cell(it.at);
      return begins_with_digit(it.at) || cell.starts_with('[') || cell == "N/A" || cell.ends_with("Active") ||
             (cell.size() <= 3 && cell.starts_with('P'));
    });
  }

  // A monitor that is killed can stop inside a number.
  bool is_cut() {
    const std::optional<Numeral> last = Numeral::in(sheet_.cell(columns_.titles.size() - 1));
    const bool had_unit = last ? std::exchange(last_cell_had_unit_, !last->unit().empty()) : false;
    if (!sheet_.row_is_open()) return false;
    if (columns_.tool == Tool::dmon) return sheet_.row_is_narrow();
    return had_unit && lowered(last->unit()) != columns_.titles.back().unit &&
           !columns_.titles.back().unit.empty();
  }

  void read_row() {
    if (sheet_.row_sums_up()) return;
    if (!holds_samples()) return read_words();
    const size_t width = columns_.titles.size();
    if (sheet_.row().size() < width || sheet_.filled_width() > width || is_cut()) return sheet_.skip_row();
    const std::optional<int64_t> ordinal = ordinal_of_row();
    if (ordinal == kMissing) {
      ++other_entities_;
      return;
    }
    const std::optional<int64_t> time =
        ordinal ? clock_.time_of_row(sheet_, columns_, *ordinal) : std::nullopt;
    if (!time) return sheet_.skip_row();
    if (gpus_.size() == kMostGpus && !gpus_.contains(*ordinal))
      sheet_.refuse("has more than 4,096 GPUs. Give each machine's log as a file of its own.");
    Gpu& gpu = gpus_[*ordinal];
    if (!std::exchange(gpu.described, true)) describe(gpu, *ordinal);
    add_samples(
        gpu, {.start = last_time_ = *time, .track = batch_->definitions.tracks.intern({.device = *ordinal})});
  }

  // kMissing for a switch, a link or a CPU.
  std::optional<int64_t> ordinal_of_row() {
    if (columns_.index == kAbsent) {
      const size_t column = columns_.uuid != kAbsent      ? columns_.uuid
                            : columns_.pci_bus != kAbsent ? columns_.pci_bus
                                                          : columns_.name;
      // A GPU that has failed may no longer give its name.
      if (sheet_.cell(column).starts_with('[') && ordinals_.size() > 1) return std::nullopt;
      if (sheet_.cell(column).starts_with('[')) return 0;
      return ordinals_.try_emplace(std::string(sheet_.cell(column)), std::ssize(ordinals_)).first->second;
    }
    const std::optional<int64_t> index = sheet_.whole(columns_.index);
    if (index < 0 || index > INT32_MAX) return std::nullopt;
    const std::string_view entity = sheet_.cell(columns_.entity);
    if (entity.empty() || same_but_for_case(entity, "gpu")) return index;
    if (same_but_for_case(entity, "gpu-i")) return kFirstGpuInstance + *index;
    return same_but_for_case(entity, "gpu-ci") ? kFirstComputeInstance + *index : kMissing;
  }

  std::optional<double> number_in(const Column& column) {
    const std::optional<Numeral> numeral = sheet_.numeral(column.at);
    if (!numeral) return std::nullopt;
    const Meaning& meaning = *column.meaning;
    const std::string_view unit = numeral->unit().empty() ? columns_.titles[column.at].unit : numeral->unit();
    const double value = numeral->value(sheet_.decimal_mark(), 0);
    if (meaning.scale >= 1e6) sheet_.expect_whole(column.at, *numeral);
    if (unit == "%" && meaning.scale == 100) return value;
    if (!unit.empty() && !same_but_for_case(unit, meaning.unit)) {
      sheet_.refuse(
          fmt::format("{} is in \"{}\", a unit that its tool does not use. Give the file as it was written.",
                      meaning.title, lowered(unit)));
    }
    if (meaning.spelling == Spelling::whole_percent && value > 0 && value < 1 && numeral->unit().empty()) {
      sheet_.refuse(
          fmt::format("cannot tell whether the {} \"{}\" is a percentage or a fraction. Give the file as it "
                      "was written, or save that column as percentages.",
                      meaning.title, sheet_.cell(column.at)));
    }
    // Moving the point keeps 0.845 from becoming 84.49999999999999.
    if (meaning.scale == 100) return numeral->value(sheet_.decimal_mark(), 2);
    return std::isfinite(value * meaning.scale) ? std::optional(value * meaning.scale) : std::nullopt;
  }

  std::optional<double> reading_in(const Column& column) {
    const std::string_view cell = sheet_.cell(column.at);
    const auto as_reading = [](std::optional<int64_t> it) {
      return it >= 0 ? std::optional<double>(*it) : std::nullopt;
    };
    switch (column.meaning->spelling) {
      case Spelling::state:
        return as_reading(cell.empty() ? std::nullopt : machine::leading_number(cell.substr(1)));
      case Spelling::mask:
        return as_reading(cell.starts_with("0x") || cell.starts_with("0X")
                              ? machine::leading_number(cell.substr(2), 16)
                              : sheet_.whole(column.at));
      case Spelling::flag: {
        const std::string word = lowered(cell);
        if (word == "active" || word == "not active") return word == "active" ? column.meaning->scale : 0;
        const std::optional<double> amount = number_in(column);
        return amount ? std::optional(*amount > 0 ? column.meaning->scale : 0) : std::nullopt;
      }
      default:
        return number_in(column);
    }
  }

  void add_samples(Gpu& gpu, Event sample) {
    const std::vector<Column>& counters = columns_.counters;
    for (size_t at = 0; at < counters.size();) {
      std::optional<double> reading;
      sample.name = names_[at];
      for (; at < counters.size() && names_[at] == sample.name; ++at) {
        const Spelling spelling = counters[at].meaning->spelling;
        if (reading && spelling != Spelling::flag) continue;
        std::optional<double> value = reading_in(counters[at]);
        if (!value && gpu.failure.empty() && tells_of_failure(sheet_.cell(counters[at].at)))
          gpu.failure = sheet_.cell(counters[at].at);
        if (!value) continue;
        if (spelling == Spelling::since_first)
          *value -= *(gpu.first_total = gpu.first_total.value_or(*value));
        reading = reading ? static_cast<double>(std::llround(*reading) | std::llround(*value)) : *value;
      }
      if (!reading) continue;
      sample.reading = *reading;
      (*batch_)[hind::SAMPLE].append(sample);
    }
  }

  void describe(Gpu& gpu, int64_t ordinal) {
    for (const Column& column : columns_.settings) {
      std::string text(sheet_.cell(column.at));
      if (column.meaning->spelling != Spelling::text) {
        const std::optional<double> value = number_in(column);
        text = value >= 0 && value < 1e18 ? std::to_string(std::llround(*value)) : "";
      }
      // A spreadsheet takes a version such as 550.54 for a number.
      if (column.meaning->name == "driver_version") std::ranges::replace(text, ',', '.');
      if (!text.empty() && !text.starts_with('[') && text != "N/A")
        gpu.settings.emplace(column.meaning->name, text);
    }
    hind::Device& device = gpu.device;
    device.set_ordinal(ordinal);
    if (const auto name = gpu.settings.find("gpu.name"); name != gpu.settings.end())
      device.set_name(name->second);
    if (const auto size = gpu.settings.find("gpu.memory_bytes"); size != gpu.settings.end())
      device.set_memory_bytes(std::stoll(size->second));
    if (columns_.entity != kAbsent && ordinal >= kFirstGpuInstance)
      device.set_name(fmt::format("{} {}", sheet_.cell(columns_.entity), sheet_.cell(columns_.index)));
    if (const std::string uuid = machine::bare_uuid(sheet_.cell(columns_.uuid)); !uuid.empty())
      device.set_uuid(uuid);
    if (const std::string bus = machine::pci_address(sheet_.cell(columns_.pci_bus)); !bus.empty())
      device.set_pci_bus(bus);
  }

  void add_gpus(hind::Facts& facts) const {
    std::map<std::string_view, machine::ByGpu> settings;
    for (const auto& [ordinal, gpu] : gpus_) {
      *facts.add_device() = gpu.device;
      for (const auto& [key, value] : gpu.settings) settings[key][ordinal] = value;
      if (gpu.failure.empty()) continue;
      add_note(
          facts, hind::Note::WARNING, "gpu-unreadable",
          fmt::format("GPU {} could not always be read: the log has \"{:.40}\".", ordinal, gpu.failure),
          "That is often a GPU that has failed or fallen off the bus. Look for an Xid in the kernel's log.");
    }
    for (const auto& [key, values] : settings)
      add_setting(facts, key, machine::summarise(values, values.size()));
  }

  void end() {
    hind::Facts& facts = batch_->facts;
    sheet_.add_losses(facts, !gpus_.empty());
    constexpr std::array kTools{"nvidia-smi", "nvidia-smi dmon", "dcgmi dmon"};
    facts.mutable_run()->set_recorder(kTools[static_cast<size_t>(columns_.tool)]);
    add_gpus(facts);
    if (!gpus_.empty()) clock_.describe(facts);
    if (columns_.index == kAbsent && columns_.uuid == kAbsent && columns_.pci_bus == kAbsent) {
      add_note(facts, hind::Note::INFO, "assumed-gpu",
               "The log does not number its GPUs, so the rows of each model were assumed to be one GPU's.",
               "On a machine with several, add `index` to `--query-gpu`.");
    }
    std::vector<std::string> left_out = columns_.others;
    if (left_out.size() > kMostColumnsNamed) {
      left_out[kMostColumnsNamed] = fmt::format("{} more columns", left_out.size() - kMostColumnsNamed);
      left_out.resize(kMostColumnsNamed + 1);
    }
    if (other_entities_ > 0) {
      left_out.push_back(other_entities_ == 1 ? "1 row that is not of a GPU"
                                              : fmt::format("{} rows that are not of GPUs", other_entities_));
    }
    if (!left_out.empty())
      add_note(facts, hind::Note::INFO, "not-imported",
               fmt::format("Not imported: {}.", fmt::join(left_out, ", ")));
  }

  Sheet sheet_;
  Columns columns_{CsvRow()};
  CsvRow header_;
  CsvRow units_;
  SampleClock clock_;
  std::map<int64_t, Gpu> gpus_;
  std::map<std::string, int64_t> ordinals_;  // For a log with no index.
  std::shared_ptr<Batch> batch_;
  std::vector<Id> names_;  // Of the counters, in this batch.
  int64_t last_time_ = 0;
  int64_t other_entities_ = 0;
  bool last_cell_had_unit_ = false;
  bool ended_ = false;
};

bool recognise(std::string_view head) {
  const std::string text = to_utf8(head);
  return place_of_header(text) || lacks_header(text);
}

// Throws ForeignFile for a log that was written without its header.
bool confirm(const File& file) {
  if (place_of_header(head_as_utf8(file))) return true;
  throw ForeignFile(
      file.name(),
      "looks like `nvidia-smi --query-gpu` output without its header, so its columns are unknown. Put "
      "the list that was given to --query-gpu in a first line, or log with --format=csv.");
}

std::unique_ptr<Source> open(const File& file, const std::string&, const Needs&) {
  return std::make_unique<LogSource>(file);
}

}  // namespace

const Importer kImporter{"nvidia-smi or DCGM telemetry", recognise, open, true, confirm};

}  // namespace hindsight::telemetry
