#include "analyzer/diff/summary_file.h"

#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>

#include "analyzer/diff/totals.h"
#include "formats/error.h"
#include "formats/exact_number.h"
#include "formats/summary_attachment.h"

namespace hindsight::diff {
namespace {

// Version 2 only marks a file that holds a profiler's totals, which must not be compared as a trace is.
constexpr int64_t kPlainVersion = 1;
constexpr int64_t kVersion = 2;
constexpr size_t kNumbersInLine = 32;
constexpr const char* kLastStepCut = "last_step_cut";  // The one key that may be absent.
constexpr const char* kInChild = "in_child";

constexpr std::array<std::string_view, kPartCount> kParts{
    "kernel", "communication", "graph",    "copy",    "memset", "call",  "wait",      "host_code",
    "input",  "loading",       "profiler", "latency", "idle",   "range", "gpu_range", "operator"};

// Each type lists its fields once, for writing and for reading.
template <class Type, class Wanted>
concept Is = std::same_as<std::remove_const_t<Type>, Wanted>;

void each_field(Is<Recording> auto& it, auto field) {
  field("fingerprint", it.fingerprint);
  field("run_id", it.run_id);
  field("rank", it.rank);
  field("world_size", it.world_size);
  field("ending_known", it.ending_known);
  field(kInChild, it.in_child);
  field("partial", it.partial);
  field("simulated", it.simulated);
  field("faults", it.faults);
  field("settings", it.settings);
  field("texts", it.texts);
  field("gpus", it.gpus);
  field("counters", it.counters);
}

void each_field(Is<Gpu> auto& it, auto field) {
  field("uuid", it.uuid);
  field("has_work", it.has_work);
  field("step_name", it.step_name);
  field("warm_up_steps", it.warm_up_steps);
  field("steady_steps", it.steady_steps);
  field("steady_ns", it.steady_time);
  field("step_error_ns", it.step_error);
  field("whole_ns", it.whole_time);
  field(kLastStepCut, it.last_step_cut);
  field("cold_ns", it.cold_time);
  field("cold_loading_ns", it.cold_loading);
  field("sm_clock_hz", it.state.sm_clock_hz);
  field("memory_clock_hz", it.state.memory_clock_hz);
  field("throttle_reasons", it.state.throttle_reasons);
  field("memory_full_permille", it.state.memory_full_permille);
  field("strata", it.strata);
  field("sequence", it.sequence);
}

// A stratum's row ends before the first of the cells that are all unknown.
constexpr size_t kFewestCells = 11;

void each_cell(Is<Stratum> auto& it, auto cell) {
  cell(it.part);
  cell(it.name);
  cell(it.place);
  for (auto* tally : {&it.steady, &it.whole}) {
    for (auto* figure : {&tally->count, &tally->total, &tally->deviation, &tally->exposed}) cell(*figure);
  }
  cell(it.geometry.bytes);
  for (auto& size : it.geometry.grid) cell(size);
  for (auto& size : it.geometry.block) cell(size);
  auto& resources = it.resources;
  for (auto* figure :
       {&resources.registers, &resources.shared_bytes, &resources.local_bytes, &resources.occupancy_permille})
    cell(*figure);
}

void each_cell(Is<Counter> auto& it, auto cell) {
  cell(it.weighted_sum);
  cell(it.weight);
  cell(it.unweighted_sum);
  cell(it.weighted_launches);
  cell(it.launches);
}

using Lines = std::vector<std::string>;

std::string block(char open, const Lines& lines, size_t depth) {
  const char close = open == '[' ? ']' : '}';
  if (lines.empty()) return {open, close};
  const std::string margin = "\n" + std::string(depth, ' ');
  return fmt::format("{}{} {}{}{}", open, margin, fmt::join(lines, "," + margin + " "), margin, close);
}

// Bytes that are not UTF-8 pass through, so that names still match a capture's.
std::string json(std::string_view text, size_t = 0) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(text.empty() ? "" : text.data(), text.size());
  return buffer.GetString();
}

std::string json(Part part, size_t = 0) { return json(kParts[static_cast<size_t>(part)]); }
std::string json(std::integral auto number, size_t = 0) { return fmt::format("{}", number); }
std::string json(double number, size_t = 0) {
  return std::isfinite(number) ? fmt::format("{}", number) : "null";
}

std::string json(const Stratum& stratum, size_t) {
  Lines cells;
  each_cell(stratum, [&](const auto& value) { cells.push_back(json(value)); });
  while (cells.size() > kFewestCells && cells.back() == "-1") cells.pop_back();
  return fmt::format("[{}]", fmt::join(cells, ","));
}

std::string json(const Counters& counters, size_t depth) {
  Lines lines;
  for (const Counter& counter : counters.all()) {
    Lines cells;
    each_cell(counter, [&](const auto& value) { cells.push_back(json(value)); });
    lines.push_back(fmt::format("{}: [{}]", json(counter.metric->name), fmt::join(cells, ",")));
  }
  std::ranges::sort(lines);
  return block('{', lines, depth);
}

std::string json(const std::vector<uint32_t>& numbers, size_t depth) {
  Lines lines;
  for (size_t at = 0; at < numbers.size(); at += kNumbersInLine)
    lines.push_back(fmt::format(
        "{}", fmt::join(std::span(numbers).subspan(at, std::min(kNumbersInLine, numbers.size() - at)), ",")));
  return block('[', lines, depth);
}

std::string json(const Gpu& gpu, size_t depth);

template <class Item>
std::string json(const std::vector<Item>& items, size_t depth) {
  Lines lines;
  for (const Item& item : items) lines.push_back(json(item, depth + 1));
  return block('[', lines, depth);
}

template <class Item>
std::string json(const std::map<std::string, Item>& items, size_t depth) {
  Lines lines;
  for (const auto& [key, item] : items) lines.push_back(json(key) + ": " + json(item, depth + 1));
  return block('{', lines, depth);
}

std::string object(const auto& it, Lines lines, size_t depth) {
  each_field(it, [&](std::string_view key, const auto& value) {
    lines.push_back(json(key) + ": " + json(value, depth + 1));
  });
  return block('{', lines, depth);
}

std::string json(const Gpu& gpu, size_t depth) { return object(gpu, {}, depth); }

// A document that converts its numbers itself.
class Json : public rapidjson::Document {
 public:
  rapidjson::ParseResult parse(std::string_view text) {
    constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::MemoryStream stream(text.data(), text.size());
    rapidjson::ParseResult result;
    auto read = [&](rapidjson::Document&) {
      result = rapidjson::Reader().Parse<kFlags>(stream, *this);
      return !result.IsError();
    };
    Populate(read);
    return result;
  }

  bool RawNumber(const char* text, rapidjson::SizeType bytes, bool) {
    if (const std::optional<int64_t> whole = exact_number<int64_t>({text, bytes})) return Int64(*whole);
    const std::optional<double> real = exact_number<double>({text, bytes});
    return real && Double(*real);
  }
};

class Parser {
 public:
  using Value = rapidjson::Value;

  explicit Parser(const std::string& file) : file_(file) {}

  [[noreturn]] void fail(const std::string& fault) const {
    throw Error(file_,
                "the summary is damaged: " + fault + ". Restore it, or run `hindsight summarize` again.");
  }

  template <class Field>
  void read(const Value& object, const char* key, Field& field) {
    key_ = key;
    require(object.IsObject());
    if (!object.HasMember(key))
      return require(key == std::string_view(kLastStepCut) || key == std::string_view(kInChild));
    read(object[key], field);
  }

 private:
  void require(bool sound) const {
    if (!sound) fail(fmt::format("\"{}\" is missing or wrong", key_));
  }

  void read(const Value& value, bool& flag) const {
    require(value.IsBool());
    flag = value.GetBool();
  }
  void read(const Value& value, int64_t& number) const {
    require(value.IsInt64() && value.GetInt64() >= kMissing);
    number = value.GetInt64();
  }
  void read(const Value& value, uint32_t& number) const {
    require(value.IsUint());
    number = value.GetUint();
  }
  void read(const Value& value, double& number) const {
    require(value.IsNumber() || value.IsNull());
    number = value.IsNull() ? kUnmeasured : value.GetDouble();
  }
  void read(const Value& value, std::string& text) const {
    require(value.IsString());
    text.assign(value.GetString(), value.GetStringLength());
  }
  void read(const Value& value, Part& part) const {
    require(value.IsString() && std::ranges::count(kParts, value.GetString()) > 0);
    part = static_cast<Part>(std::ranges::find(kParts, value.GetString()) - kParts.begin());
  }

  template <class Row>
  void read_row(const Value& value, Row& row, size_t fewest) {
    require(value.IsArray() && value.Size() >= fewest);
    size_t at = 0;
    each_cell(row, [&](auto& cell) {
      if (at < value.Size()) this->read(value[at++], cell);
    });
  }

  void read(const Value& value, Stratum& stratum) {
    read_row(value, stratum, kFewestCells);
    for (const Tally& it : {stratum.steady, stratum.whole})
      require(std::min({it.count, it.total, it.exposed}) >= 0);
  }

  void read(const Value& value, Counters& counters) {
    require(value.IsObject());
    std::map<const Metric*, Counter> by_metric;
    for (const auto& member : value.GetObject()) {
      Counter counter{&metric_named(member.name.GetString())};
      read_row(member.value, counter, 5);
      require(counter.launches > 0);
      by_metric[counter.metric] = counter;
    }
    std::vector<Counter> all;
    all.reserve(by_metric.size());
    for (const auto& [metric, counter] : by_metric) all.push_back(counter);
    counters = Counters(std::move(all));
  }

  void read(const Value& value, Gpu& gpu) {
    each_field(gpu, [&](const char* key, auto& field) { this->read(value, key, field); });
    require(std::ranges::all_of(gpu.sequence, [&](uint32_t it) { return it < gpu.strata.size(); }));
    key_ = "steady_steps";
    require(gpu.steady_steps >= 0);
  }

  void read(const Value& value, Recording& recording) {
    read(value, "file", recording.file);
    each_field(recording, [&](const char* key, auto& field) { this->read(value, key, field); });
    key_ = "texts";
    for (const Gpu& gpu : recording.gpus) {
      for (const Stratum& it : gpu.strata) require(std::max(it.name, it.place) < recording.texts.size());
    }
  }

  template <class Item>
  void read(const Value& value, std::vector<Item>& items) {
    require(value.IsArray());
    for (const Value& item : value.GetArray()) read(item, items.emplace_back());
  }

  template <class Item>
  void read(const Value& value, std::map<std::string, Item>& items) {
    require(value.IsObject());
    for (const auto& member : value.GetObject())
      read(member.value, items[{member.name.GetString(), member.name.GetStringLength()}]);
  }

  const std::string& file_;
  const char* key_ = "";
};

}  // namespace

std::string summary_text(std::span<const Recording> recordings) {
  Lines lines;
  for (const Recording& it : recordings)
    lines.push_back(object(it, {"\"file\": " + json(it.file.substr(it.file.rfind('/') + 1))}, 2));
  const int64_t version = std::ranges::any_of(recordings, is_only_totals) ? kVersion : kPlainVersion;
  return block('{',
               {json(kSummaryAttachment) + ": " + json(version), "\"recordings\": " + block('[', lines, 1)},
               0) +
         "\n";
}

std::vector<Recording> parse_summary(std::string_view text, const std::string& file) {
  Parser parser(file);
  Json document;
  if (const rapidjson::ParseResult result = document.parse(text); result.IsError()) {
    parser.fail(fmt::format("it is not whole JSON at line {}",
                            1 + std::ranges::count(text.substr(0, result.Offset()), '\n')));
  }
  int64_t version = 0;
  parser.read(document, kSummaryAttachment.data(), version);
  if (version < kPlainVersion || version > kVersion)
    throw Error(
        file,
        fmt::format("is a summary of version {}, and this Hindsight reads up to version {}. Use a newer one.",
                    version, kVersion));
  std::vector<Recording> recordings;
  parser.read(document, "recordings", recordings);
  return recordings;
}

}  // namespace hindsight::diff
