#include "converters/importers/profiler_csv/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "converters/importers/memory_names.h"
#include "formats/ascii.h"
#include "formats/cuda_names.h"
#include "formats/machine_text.h"

namespace hindsight::profiler_csv {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMostDevices = 4096;

int64_t whole_bytes(double bytes) { return bytes >= 0 && bytes < 4e18 ? std::llround(bytes) : kMissing; }

struct Operation {
  Kind kind;
  Transfer transfer;
};

// "[CUDA memset]", "[CUDA memcpy HtoD]", "[CUDA memcpy Host-to-Device]", "[Unified Memory Memcpy DtoH]".
std::optional<Operation> operation_named(std::string_view name) {
  constexpr std::string_view kCopy = "memcpy ";
  const std::string lower = lowered(name);
  if (contains(lower, "memset")) return Operation{hind::MEMSET};
  if (!contains(lower, kCopy)) return std::nullopt;
  const std::string_view route = std::string_view(lower).substr(lower.rfind(' ') + 1);
  const size_t to = route.find("-to-");
  const std::string ends =
      (contains(lower, "unified") ? "unified " : "") +
      (to == kNowhere ? std::string(route.substr(0, 4))
                      : fmt::format("{}to{}", route.substr(0, 1), route.substr(to + 4, 1)));
  Operation copy{hind::COPY};
  for (int64_t direction = hind::HOST_TO_DEVICE; direction <= hind::Direction_MAX; ++direction) {
    if (same_but_for_case(direction_name(direction), ends)) copy.transfer.direction = direction;
  }
  if (copy.transfer.direction >= hind::UNIFIED_HOST_TO_DEVICE)
    copy.transfer.source = copy.transfer.destination = hind::MANAGED;
  return copy;
}

std::string name_of(const Operation& it) {
  return it.kind == hind::COPY ? copy_name(it.transfer) : memset_name(it.transfer);
}

std::optional<Kind> kind_of_call(std::string_view name) {
  const auto follows = [&](std::string_view prefix) {
    return name.starts_with(prefix) && name.size() > prefix.size() && is_upper(name[prefix.size()]);
  };
  if (follows("cuda") || name.starts_with("__cuda")) return hind::RUNTIME_CALL;
  return follows("cu") ? std::optional(hind::DRIVER_CALL) : std::nullopt;
}

// Older nvprof gives a kernel's correlation id only after its name, as in "scale(float*) [102]".
int64_t take_correlation(std::string_view& name) {
  const size_t at = name.ends_with(']') ? name.rfind(" [") : kNowhere;
  if (at == kNowhere || name.find_first_not_of("0123456789", at + 2) != name.size() - 1) return kMissing;
  const int64_t id = machine::leading_number(name.substr(at + 2)).value_or(kMissing);
  name = name.substr(0, at);
  return id;
}

}  // namespace

bool RowReader::row_fits() {
  name_ = text(Field::name);
  const size_t width = sheet_.filled_width();
  if (width <= layout_.width()) return !name_.empty();
  // A name that has lost its quotes spills over. So does a row of decimal commas without any.
  if (layout_[Field::name] + 1 != layout_.width() || sheet_.separator() != ',' || name_.empty() ||
      name_.find_first_of("(<") == kNowhere || name_.ends_with(')'))
    return false;
  joined_name_ = machine::joined(copy_of(sheet_.row().first(width).subspan(layout_[Field::name])), ", ");
  name_ = joined_name_;
  return true;
}

int64_t RowReader::number(Field field) {
  return std::max(sheet_.whole(layout_[field]).value_or(kMissing), kMissing);
}

// A letter that has strayed to the end of a number is no unit.
std::optional<Numeral> RowReader::time_numeral(Field field) {
  std::optional<Numeral> numeral = sheet_.numeral(layout_[field]);
  if (!numeral || numeral->unit().empty() || time_exponent(lowered(numeral->unit()))) return numeral;
  sheet_.skip_cell(layout_[field]);
  return std::nullopt;
}

int RowReader::exponent_of(Field field, const Numeral& numeral) const {
  std::optional<int> exponent = numeral.unit().empty() ? time_exponent(layout_.title(field).unit)
                                                       : time_exponent(lowered(numeral.unit()));
  // Older summaries give the unit only with the total.
  if (!exponent && layout_.title(field).unit.empty() && !layout_.is_nvprof() && layout_.has(Field::total))
    exponent = time_exponent(layout_.title(Field::total).unit);
  if (exponent) return *exponent;
  sheet_.refuse(
      fmt::format("the unit of the column \"{}\" is not known. Give the file as it was written, with its {}.",
                  layout_.title(field).name, layout_.is_nvprof() ? "row of units" : "units in the header"));
}

std::optional<int64_t> RowReader::time(Field field) {
  const std::optional<Numeral> numeral = time_numeral(field);
  if (!numeral) return std::nullopt;
  // A spreadsheet shows a number of twelve digits or more by its first six, and saves only those.
  constexpr int kShortenedFrom = 11;
  if (numeral->exponent() >= kShortenedFrom && numeral->step(sheet_.decimal_mark(), 0) > 1) {
    sheet_.refuse(
        fmt::format("\"{}\" has lost digits, as a spreadsheet shortens long numbers. Give the file as it "
                    "was written, or save it with the column \"{}\" formatted as plain numbers.",
                    text(field), layout_.title(field).name));
  }
  const int exponent = exponent_of(field, *numeral);
  if (exponent == 0) sheet_.expect_whole(layout_[field], *numeral);
  const std::optional<int64_t> time = numeral->whole(sheet_.decimal_mark(), exponent);
  return time >= 0 || field == Field::start ? time : std::nullopt;
}

double RowReader::fractional_time(Field field) {
  const std::optional<Numeral> numeral = time_numeral(field);
  const double time = numeral ? numeral->value(sheet_.decimal_mark(), exponent_of(field, *numeral)) : NAN;
  return time >= 0 && time < 4e18 ? time : NAN;
}

// nvprof's prefixes are binary, with six decimals. Those of nsys are what they say, with three.
std::optional<RowReader::Size> RowReader::size(Field field) {
  const std::optional<Numeral> numeral = sheet_.numeral(layout_[field]);
  if (!numeral) return std::nullopt;
  const std::string& unit = layout_.title(field).unit;
  if (unit.empty() && layout_.is_nvprof()) return std::nullopt;
  if (!numeral->unit().empty() && lowered(numeral->unit()) != unit) {
    sheet_.skip_cell(layout_[field]);
    return std::nullopt;
  }
  const size_t prefix = unit.empty() ? kNowhere : std::string_view("kmgt").find(unit.front());
  double scale = 1;
  for (size_t power = 0; prefix != kNowhere && power <= prefix; ++power)
    scale *= layout_.is_nvprof() || contains(unit, "ib") ? 1024 : 1000;
  return Size{scale * numeral->value(sheet_.decimal_mark(), 0), scale / (layout_.is_nvprof() ? 1e6 : 1e3)};
}

int64_t RowReader::shared_bytes(Field field) {
  const std::optional<Size> printed = size(field);
  if (!printed) return kMissing;
  if (printed->step <= 1) return whole_bytes(printed->bytes);
  rounded_sizes_ = true;
  return printed->bytes == 0 ? 0 : whole_bytes(roundest_near(printed->bytes, printed->step / 2));
}

int64_t RowReader::bytes_moved(int64_t duration) {
  std::optional<Size> printed = size(Field::bytes);
  if (!printed) printed = size(Field::migrated_bytes);
  if (!printed) return kMissing;
  // The rate has digits that the size lacks: a copy of 4 bytes is 0.000 MB. nsys works it out from the
  // whole number of such copies in a second.
  const std::optional<Size> rate = printed->step > 2 && duration > 0 ? size(Field::throughput) : std::nullopt;
  for (const double in_second : {std::floor(1e9 / duration), 1e9 / duration}) {
    if (!rate || in_second == 0 || rate->bytes <= 0) continue;
    const Size finer{rate->bytes / in_second, rate->step / in_second};
    if (finer.step < printed->step &&
        std::abs(finer.bytes - printed->bytes) <= (printed->step + finer.step) / 2) {
      printed = finer;
      break;
    }
  }
  if (printed->step <= 1) return whole_bytes(printed->bytes);
  rounded_sizes_ = rounded_sizes_ || printed->step > 2;
  return printed->bytes == 0 ? kMissing : whole_bytes(roundest_near(printed->bytes, printed->step / 2));
}

// "NVIDIA A10 (0)", or only one of the two.
int64_t RowReader::device(Field field) {
  const std::string_view cell = text(field);
  if (cell.empty()) return kMissing;
  const size_t bracket = cell.ends_with(')') ? cell.rfind('(') : kNowhere;
  const std::optional<int64_t> ordinal = machine::leading_number(cell.substr(bracket + 1));
  if (ordinal && bracket == kNowhere) return std::max(*ordinal, kMissing);
  const std::string_view model = machine::trimmed(cell.substr(0, ordinal ? bracket : kNowhere));
  const int64_t id = std::max<int64_t>(ordinal.value_or(0), 0);
  if (devices_.size() < kMostDevices && !devices_.contains(id)) devices_.emplace(id, model);
  return id;
}

std::array<int64_t, 3> RowReader::dimensions(Field field) const {
  std::array<int64_t, 3> sizes{kMissing, kMissing, kMissing};
  const std::vector<std::string_view> words = machine::pieces_of(text(field), " ");
  for (size_t at = 0; at < sizes.size() && words.size() == sizes.size(); ++at)
    sizes[at] = std::max(machine::leading_number(words[at]).value_or(kMissing), kMissing);
  return sizes;
}

Launch RowReader::launch() {
  using enum Field;
  Launch launch{number(grid_x),  number(grid_y),  number(grid_z),
                number(block_x), number(block_y), number(block_z)};
  launch.registers = number(registers);
  launch.dynamic_shared_bytes = shared_bytes(dynamic_shared);
  const int64_t fixed = shared_bytes(static_shared);
  if (fixed != kMissing && launch.dynamic_shared_bytes != kMissing)
    launch.shared_bytes = fixed + launch.dynamic_shared_bytes;
  return launch;
}

Outcome RowReader::add_event(Batch& batch, int64_t pid) {
  const bool is_bracketed = name_.starts_with('[');
  std::optional<Operation> operation = is_bracketed ? operation_named(name_) : std::nullopt;
  if (is_bracketed && !operation) return Outcome::not_imported;
  const std::optional<int64_t> start = time(Field::start);
  const std::optional<int64_t> duration = time(Field::duration);
  if (!start || !duration) return Outcome::unreadable;

  Definitions& definitions = batch.definitions;
  const Track track{.pid = pid,
                    .device = device(Field::device),
                    .context = number(Field::context),
                    .stream = number(Field::stream)};
  Event event{.start = *start,
              .duration = *duration,
              .track = definitions.tracks.intern(track),
              .correlation = number(Field::correlation)};
  const bool on_host = track == Track{.pid = pid} && text(Field::grid_x).empty();
  Kind kind = hind::KERNEL;
  if (operation) {
    Transfer& transfer = operation->transfer;
    kind = operation->kind;
    if (const int64_t memory = memory_named(text(Field::source_memory)); memory != kMissing)
      (kind == hind::MEMSET ? transfer.destination : transfer.source) = memory;
    if (const int64_t memory = memory_named(text(Field::destination_memory)); memory != kMissing)
      transfer.destination = memory;
    transfer.source_device = device(Field::source_device);
    transfer.destination_device = device(Field::destination_device);
    event.name = definitions.text.intern(name_of(*operation));
    event.transfer = definitions.transfers.intern(transfer);
    event.bytes = bytes_moved(*duration);
  } else if (const std::optional<Kind> call = on_host ? kind_of_call(name_) : std::nullopt) {
    // nvprof's API trace shares the table, and follows a launch's name with its kernel's.
    kind = *call;
    event.name = definitions.text.intern(api_name(name_.substr(0, name_.find(' '))));
    if (std::string_view launched = name_.substr(0, name_.size() - 1); event.correlation == kMissing)
      event.correlation = take_correlation(launched);
  } else {
    const int64_t id = layout_.is_nvprof() ? take_correlation(name_) : kMissing;
    if (event.correlation == kMissing) event.correlation = id;
    event.name = definitions.text.intern(name_);
    event.launch = definitions.launches.intern(launch());
  }
  batch[kind].append(event);
  return Outcome::read;
}

Outcome RowReader::read_total(Section section, Total& total) {
  const Table table = layout_.table();
  const std::string category = lowered(text(Field::category));
  total.name = name_;
  if (table == Table::ranges || category.starts_with("range")) {
    total.kind = lowered(text(Field::style)) == "startend" ? hind::SPAN : hind::RANGE;
    // The default domain has no name.
    if (table == Table::ranges && name_.starts_with(':')) total.name = name_.substr(1);
  } else if (table == Table::calls || contains(category, "api") ||
             (section == Section::calls && category.empty())) {
    const std::optional<Kind> kind = kind_of_call(name_);
    if (!kind) return Outcome::not_imported;
    total.kind = *kind;
    total.name = api_name(name_);
  } else if (name_.starts_with('[')) {
    const std::optional<Operation> operation = operation_named(name_);
    if (!operation) return Outcome::not_imported;
    total.kind = operation->kind;
    total.name = name_of(*operation);
  } else if (table != Table::kernels && !contains(category, "kernel") && category != "gpu activities" &&
             !(layout_.is_nvprof() && category.empty())) {
    return Outcome::not_imported;
  }
  // Below each range, nvprof lists again the work that it holds.
  if (section == Section::ranges && total.kind != hind::RANGE) return Outcome::not_imported;

  total.count = number(Field::count);
  if (table == Table::sizes) {
    const std::optional<Size> printed = size(Field::bytes);
    if (!printed || total.count <= 0) return Outcome::unreadable;
    total.bytes = whole_bytes(printed->bytes);
    rounded_sizes_ = rounded_sizes_ || printed->step > 1;
    return total.bytes > 0 ? Outcome::read : Outcome::not_imported;
  }
  total.time = time(Field::total).value_or(kMissing);
  total.min = time(Field::min).value_or(kMissing);
  total.max = time(Field::max).value_or(kMissing);
  total.median = fractional_time(Field::median);
  total.deviation = fractional_time(Field::deviation);
  total.grid = dimensions(Field::grid);
  total.block = dimensions(Field::block);
  return total.count > 0 && total.time != kMissing ? Outcome::read : Outcome::unreadable;
}

}  // namespace hindsight::profiler_csv
