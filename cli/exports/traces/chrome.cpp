// Chrome trace JSON as the PyTorch profiler (Kineto) writes it, with an event on each line.

#include <fmt/compile.h>
#include <fmt/format.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <set>

#include "analyzer/names.h"
#include "analyzer/units.h"
#include "cli/exports/traces/chrome_metadata.h"
#include "cli/exports/traces/trace_sink.h"
#include "cli/output/data_cells.h"
#include "formats/exact_number.h"

namespace hindsight::traces {
namespace {

// Readers take ids to be unique in a file, so each process after the first has its own range of them.
constexpr int kIdBits = 40;

// Kineto lists a GPU as a process with its ordinal for an id.
constexpr int64_t kMostDevices = 64;

constexpr size_t kRecentLaunches = size_t{1} << 16;

void append_integer(int64_t number, std::string& out) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

void append_real(double number, std::string& out) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::isfinite(number)
                                ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), number)
                                : fmt::format_to(digits.data(), FMT_COMPILE("\"{}\""), number));
}

// Perfetto multiplies a double by 1000 and cuts it, which makes 1.001 a nanosecond short. A fourth decimal
// prevents that, and readers that round lose it again.
void append_microseconds(int64_t nanoseconds, std::string& out) {
  append_integer(nanoseconds / 1000, out);
  const auto rest = static_cast<int>(nanoseconds % 1000);
  if (rest == 0) return;
  const bool falls_short = static_cast<int64_t>(static_cast<double>(nanoseconds) / 1000 * 1000) < nanoseconds;
  const auto digit = [](int value) { return static_cast<char>('0' + value % 10); };
  const std::array decimals{'.', digit(rest / 100), digit(rest / 10), digit(rest), '2'};
  out.append(decimals.data(), falls_short ? 5 : 4);
}

// Attributes are text. Those that were numbers or lists, such as a tensor's shape, become so again.
bool is_json_value(std::string_view text) {
  struct Shallow : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Shallow> {
    int depth = 0;
    bool StartArray() { return ++depth <= 8; }
    bool EndArray(rapidjson::SizeType) { return --depth >= 0; }
    static bool StartObject() { return false; }
    // Not every reader takes a number that is large or an escape that is odd.
    static bool RawNumber(const char* digits, rapidjson::SizeType bytes, bool) {
      return exact_number<int64_t>({digits, bytes}) ||
             std::abs(exact_number<double>({digits, bytes}).value_or(1e18)) < 1e18;
    }
  };
  if (text == "true" || text == "false") return true;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (text.empty() || !(is_digit(text.back()) || text.back() == ']') ||
      !(is_digit(text.front()) || text.front() == '-' || text.front() == '[') ||
      text.find('\\') != std::string_view::npos)
    return false;
  rapidjson::MemoryStream stream(text.data(), text.size());
  Shallow handler;
  constexpr unsigned kFlags = rapidjson::kParseValidateEncodingFlag | rapidjson::kParseNumbersAsStringsFlag;
  return !rapidjson::Reader().Parse<kFlags>(stream, handler).IsError() && stream.Tell() == text.size();
}

bool is_instant(Kind kind) {
  return kind == hind::MARK || kind == hind::LOG || kind == hind::EVENT_RECORD || kind == hind::ALLOCATION ||
         kind == hind::RELEASE;
}

// Kineto's form gives a release as a negative size, so it cannot say that the size is unknown.
bool is_memory_event(Kind kind, const Event& row) {
  return (kind == hind::ALLOCATION || kind == hind::RELEASE) && row.bytes > 0 && row.duration == 0;
}

class ChromeWriter final : public Writer {
 public:
  using Writer::Writer;

  std::string opening() override {
    std::string out = fmt::format("{{\n{}\"traceEvents\": [", chrome_metadata(layout_, part_));
    const size_t first_comma = out.size();
    for (const Process* process : part_.processes) {
      used_pids_.insert(process->shown_pid);
      add_name("process_name", process->shown_pid, process->shown_pid, process->name, out);
    }
    return out.erase(first_comma, 1);
  }

  std::string closing() const override { return "\n]}\n"; }

  // A host event stays on its thread, where analyses look for its callers. Work has its stream among its
  // arguments, so it can move aside.
  uint32_t depth_of(const Row& row) const override {
    return row.group == Group::work || row.group == Group::waits || row.group == Group::gaps ? 1 : 0;
  }

  uint32_t add_track(const Row& row, uint32_t lane, std::string& out) override {
    const Process& process = *row.process;
    const bool holds_work = row.group == Group::work || row.group == Group::waits;
    const bool on_stream =
        row.group == Group::work || row.group == Group::ranges || row.group == Group::kernel_counters;
    const bool on_gpu = row.on_gpu && (holds_work || on_stream || row.group == Group::samples);
    const int64_t pid = on_gpu ? gpu_pid(process, row.device, out) : process.shown_pid;

    int64_t tid = row.tid;
    std::string name = layout_.thread_name(process, tid);
    if (on_gpu && on_stream && lane == 0 && row.stream != kMissing) {
      tid = row.stream;
      name = fmt::format("stream {}", tid);
    } else if (row.group == Group::samples) {
      tid = tid == kMissing ? pid : tid;
    } else if (tid == kMissing) {
      tid = next_id_++;
      name = row.on_gpu && !on_gpu ? fmt::format("{} {}", layout_.gpu_name(process, row.device), row.title())
                                   : row.title();
      if (lane > 0) name += fmt::format(" ({})", lane + 1);
    }
    if (!name.empty() && named_threads_.emplace(pid, tid).second)
      add_name("thread_name", pid, tid, name, out);

    Place& place =
        places_.emplace_back(Place{&process, fmt::format(R"(,"pid":{},"tid":{},"ts":)", pid, tid)});
    if (row.group == Group::samples) {
      // Every argument of a counter is a series, so its GPU and process stand beside them.
      if (on_gpu) place.arguments = fmt::format(R"(,"gpu":[{},{}])", row.device, process.shown_pid);
      return places_.size() - 1;
    }
    if (on_gpu || row.device != kMissing) place.arguments = fmt::format(R"(,"device":{})", row.device);
    // Holistic Trace Analysis takes whatever has a stream for work.
    if (on_gpu && (holds_work || row.stream == kMissing))
      place.arguments += fmt::format(R"(,"stream":{})", row.stream);
    if (on_gpu && process.serial > 0) place.arguments += fmt::format(R"(,"host pid":{})", process.shown_pid);
    return places_.size() - 1;
  }

  void write(const Slice& slice, std::string& out) const override {
    const Event row = batch()[slice.kind][slice.row];
    const Place& place = places_[slice.track];
    if (slice.kind == hind::SAMPLE) {
      begin_event('C', slice, slice.time.begin, out);
      append_real(row.reading, out.append(place.arguments).append(R"(,"args":{"value":)"));
      out.append("}}");
    } else if (slice.kind == hind::FLOW_START || slice.kind == hind::FLOW_END) {
      add_flow(slice.kind == hind::FLOW_START, quoted(row.name), slice,
               scoped(row.correlation, place.process->origin - part_.leaders.front()->origin), out);
    } else if (row.duration == kUnfinished ? !is_gpu_work(slice.kind)
                                           : slice.kind == hind::SPAN && row.duration >= 0) {
      write_span(slice, row, out);
    } else {
      write_slice(slice, row, out);
    }
  }

 private:
  struct Place {
    const Process* process;
    std::string ids;  // From "pid" to the key of the time.
    std::string arguments;
  };

  static int64_t scoped(int64_t id, uint64_t scope) {
    return static_cast<int64_t>((static_cast<uint64_t>(id) + ((scope & 0x3FFFFF) << kIdBits)) & INT64_MAX);
  }

  static void add_name(std::string_view what, int64_t pid, int64_t tid, std::string_view name,
                       std::string& out) {
    out += fmt::format(
        ",\n"
        R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})",
        what, pid, tid, json_string(name));
  }

  int64_t gpu_pid(const Process& process, int64_t device, std::string& out) {
    const auto [entry, is_new] = gpu_pids_.try_emplace({process.serial, device});
    if (!is_new) return entry->second;
    const bool as_ordinal =
        device >= 0 && device < kMostDevices && process.serial == 0 && !used_pids_.contains(device);
    const int64_t pid = entry->second = as_ordinal ? device : next_id_++;
    std::string name = layout_.gpu_name(process, device);
    if (part_.processes.size() > 1) name += " of " + process.name;
    if (part_.processes.size() > 1 && process.shown_pid == process.pid)
      name += fmt::format(" {}", process.pid);
    add_name("process_name", pid, pid, name, out);
    return pid;
  }

  void reset_names(std::string&) override {
    if (cache_.is_full()) {
      cache_ = {};
      cached_.resize(1);
    }
    cached_ids_.assign(batch().definitions.text.size(), 0);
    repeats_flow_.clear();
    ++batches_;
  }

  size_t prepare_text(Id id) {
    if (cached_ids_[id] == 0) {
      const auto [cached, is_new] = cache_.find(text(id));
      cached_ids_[id] = cached;
      if (cached_.size() <= cached) cached_.resize(cached + 1);
      if (is_new) cached_[cached] = json_string(demangled(text(id)));
    }
    return quoted(id).size();
  }

  const std::string& quoted(Id id) const { return cached_[cached_ids_[id]]; }

  size_t prepare_names(const Slice& slice, std::string&) override {
    constexpr size_t kEventBytes = 260, kReadingBytes = 24;
    const Events& table = batch()[slice.kind];
    size_t bytes = kEventBytes + prepare_text(name_of(slice)) + prepare_text(own_category(slice));
    for (uint32_t at = 0; at < slice.rows && slice.kind == hind::KERNEL_COUNTER; ++at)
      bytes += kReadingBytes + prepare_text(table.name[slice.row + at]);
    // A runtime call and the driver call in it can share their id, and a flow may start only once.
    if (const int64_t id = table.correlation[slice.row]; is_launch(slice) && id != kMissing) {
      const uint32_t serial = places_[slice.track].process->serial;
      int64_t& recent = recent_launches_[(static_cast<uint64_t>(id) + serial * 7919) % kRecentLaunches];
      if (std::exchange(recent, scoped(id, serial)) == scoped(id, serial)) repeats_flow_.insert(&slice);
    }
    return bytes;
  }

  void encode_argument(std::string_view key, std::string_view value, std::string& encoded,
                       std::string&) override {
    append_json_text(key, encoded += ',');
    encoded += ':';
    if (is_json_value(value)) {
      encoded += value;
    } else {
      append_json_text(value, encoded);
    }
  }

  void begin_event(char phase, const Slice& slice, int64_t time, std::string& out,
                   std::string_view name = {}) const {
    out.append(",\n{\"ph\":\"") += phase;
    // The counters of such a range are an event of their own, which readers must not count twice.
    if (const Id own = own_category(slice); own != 0 && text(own) != category_of(hind::KERNEL_COUNTER)) {
      out.append(R"(","cat":)").append(quoted(own)).append(R"(,"name":)");
    } else {
      out.append(R"(","cat":")").append(category_of(slice.kind)).append(R"(","name":)");
    }
    out.append(name.empty() ? quoted(name_of(slice)) : name).append(places_[slice.track].ids);
    append_microseconds(time, out);
  }

  void write_slice(const Slice& slice, const Event& row, std::string& out) const {
    if (row.duration == kUnfinished) {
      begin_event('B', slice, slice.time.begin, out);
    } else if (row.duration < 0 || (row.duration == 0 && is_instant(slice.kind))) {
      begin_event('i', slice, slice.time.begin, out, is_memory_event(slice.kind, row) ? R"("[memory]")" : "");
      out.append(R"(,"s":"t")");
    } else {
      begin_event('X', slice, slice.time.begin, out);
      append_microseconds(slice.time.length(), out.append(R"(,"dur":)"));
    }
    end_event(slice, row, out);
    if (row.correlation == kMissing) return;
    const bool starts_flow = is_launch(slice) && !repeats_flow_.contains(&slice);
    if (starts_flow || is_gpu_work(slice.kind))
      add_flow(starts_flow, R"("ac2g")", slice, scoped(row.correlation, places_[slice.track].process->serial),
               out);
  }

  // Spans need not nest, which only asynchronous events allow. Nor does an unfinished event: on its thread,
  // Perfetto would end it with the slice around it.
  void write_span(const Slice& slice, const Event& row, std::string& out) const {
    const std::string id = fmt::format(R"(,"id":"{:#x}")", batches_ << 32 | slice.row);
    begin_event('b', slice, slice.time.begin, out);
    end_event(slice, row, out.append(id));
    if (slice.time.end == kNever) return;
    begin_event('e', slice, slice.time.end, out);
    out.append(id) += '}';
  }

  void add_flow(bool starts, std::string_view name, const Slice& slice, int64_t id, std::string& out) const {
    out.append(starts ? ",\n{\"ph\":\"s\",\"id\":" : ",\n{\"ph\":\"f\",\"bp\":\"e\",\"id\":");
    append_integer(id, out);
    out.append(R"(,"cat":)").append(name).append(R"(,"name":)").append(name).append(places_[slice.track].ids);
    append_microseconds(slice.time.begin, out);
    out += '}';
  }

  // Each argument is written after a comma, and the first comma then becomes the brace.
  void end_event(const Slice& slice, const Event& row, std::string& out) const {
    const Place& place = places_[slice.track];
    const size_t first = out.append(R"(,"args":)").size();
    append_shared_arguments(slice, row, out);
    out.append(place.arguments);
    if (!place.arguments.empty()) {
      const int64_t context = batch().definitions.tracks[row.track].context;
      if (context != kMissing) append_integer(context, out.append(R"(,"context":)"));
    }
    const bool memory_event = is_memory_event(slice.kind, row);
    for_each_number(slice.kind, row, [&](Number key, int64_t value) {
      if (key == Number::bytes && memory_event) return;
      const bool is_id = key == Number::correlation || key == Number::operation;
      out.append(",\"").append(kNumberKeys[static_cast<size_t>(key)]).append("\":");
      append_integer(is_id && place.process->serial > 0 ? scoped(value, place.process->serial) : value, out);
    });
    if (memory_event) append_memory(slice.kind, row, out);
    if (row.duration < 0)
      out.append(row.duration == kUnfinished ? R"(,"unfinished":true)" : R"(,"untimed":true)");
    append_readings(slice, row, out);
    if (out.size() == first) out += '{';
    out[first] = '{';
    out.append("}}");
  }

  // "Device Type" is a c10::DeviceType.
  void append_memory(Kind kind, const Event& row, std::string& out) const {
    append_integer(kind == hind::RELEASE ? -row.bytes : row.bytes, out.append(R"(,"Bytes":)"));
    const Transfer memory = batch().definitions.transfers[row.transfer];
    if (memory.destination <= 0) return;
    const bool on_host = memory.destination == hind::PAGEABLE || memory.destination == hind::PINNED;
    const int64_t device = memory.destination_device != kMissing
                               ? memory.destination_device
                               : batch().definitions.tracks[row.track].device;
    out += on_host ? R"(,"Device Type":0,"Device Id":-1)"
                   : fmt::format(R"(,"Device Type":1,"Device Id":{})", device);
  }

  void append_readings(const Slice& slice, const Event& row, std::string& out) const {
    if (slice.kind == hind::KERNEL_COUNTER) {
      const Events& table = batch()[slice.kind];
      for (size_t at = slice.row; at < slice.row + slice.rows; ++at)
        append_real(table.reading[at], out.append(",").append(quoted(table.name[at])).append(":"));
    } else if (is_gpu_work(slice.kind) && row.bytes >= 0 && row.duration > 0) {
      append_real(static_cast<double>(row.bytes) / static_cast<double>(row.duration),
                  out.append(R"json(,"memory bandwidth (GB/s)":)json"));
    } else if (slice.kind != hind::LOG && !std::isnan(row.reading)) {
      append_real(row.reading, out.append(R"(,"payload":)"));
    }
  }

  std::vector<Place> places_;
  std::set<int64_t> used_pids_;
  std::map<std::pair<uint32_t, int64_t>, int64_t> gpu_pids_;
  std::set<std::pair<int64_t, int64_t>> named_threads_;
  int64_t next_id_ = kFirstMadeUpId + std::ssize(part_.processes);

  TextCache cache_;
  std::vector<std::string> cached_;  // Demangled and quoted.
  std::vector<Id> cached_ids_;       // By the batch's texts.
  uint64_t batches_ = 0;

  std::vector<int64_t> recent_launches_ = std::vector<int64_t>(kRecentLaunches, kMissing);
  tsl::robin_pg_set<const Slice*> repeats_flow_;
};

std::unique_ptr<Writer> open_chrome(const Layout& layout, const Part& part) {
  return std::make_unique<ChromeWriter>(layout, part);
}

Exported write_chrome(const Export& job) {
  const Layout layout(job.read, job.partition);
  Exported exported = write_trace(job, layout, {"json", Threads::whole, open_chrome});
  if (std::ranges::any_of(layout.parts, &Part::mixes_ranks)) {
    exported.left_out.emplace_back(
        "the ranks, other than in names (Holistic Trace Analysis needs --partition)");
  } else if (layout.parts.size() == 1 && layout.origins.size() > 1) {
    exported.left_out.emplace_back("the host and GPU properties of all but one recording");
  }
  return exported;
}

}  // namespace
}  // namespace hindsight::traces

namespace hindsight {

const Exporter kChromeExporter{
    .extension = "json",
    .description = "Chrome trace JSON as PyTorch writes it, for Holistic Trace Analysis",
    .write = traces::write_chrome,
    .compresses = true,
    .partitions = true};

}  // namespace hindsight
