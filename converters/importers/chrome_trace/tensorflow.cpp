// The dialects of JAX and TensorFlow: the XLA profiler's (xprof), and the timeline that came before it.
// Both show GPU work several times over, on the lines of its streams and on lines derived from them.

#include <array>
#include <charconv>

#include "converters/importers/chrome_trace/dialect.h"
#include "converters/importers/memory_names.h"
#include "formats/ascii.h"
#include "formats/cuda_names.h"
#include "formats/facts.h"

namespace hindsight::chrome_trace {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

int64_t number_after(std::string_view text, std::string_view prefix) {
  const size_t at = text.find(prefix);
  int64_t number = kMissing;
  if (at != kNotFound) std::from_chars(text.begin() + at + prefix.size(), text.end(), number);
  return number;
}

// A value in details such as "regs:16 grid:4,1,1".
std::string_view detail(std::string_view details, std::string_view key) {
  for (details = unquoted(details); !details.empty();) {
    const std::string_view word = details.substr(0, details.find(' '));
    if (word.starts_with(key)) return word.substr(key.size());
    details.remove_prefix(std::min(word.size() + 1, details.size()));
  }
  return {};
}

void read_comma_list(std::string_view list, std::initializer_list<int64_t*> dimensions) {
  for (int64_t* dimension : dimensions) {
    const std::string_view item = list.substr(0, list.find(','));
    *dimension = integer(item);
    list.remove_prefix(std::min(item.size() + 1, list.size()));
  }
}

Launch launch_of(std::string_view details) {
  Launch launch;
  read_comma_list(detail(details, "grid:"), {&launch.grid_x, &launch.grid_y, &launch.grid_z});
  read_comma_list(detail(details, "block:"), {&launch.block_x, &launch.block_y, &launch.block_z});
  launch.registers = integer(detail(details, "regs:"));
  const int64_t fixed = integer(detail(details, "static_shared:"));
  const int64_t dynamic = launch.dynamic_shared_bytes = integer(detail(details, "dynamic_shared:"));
  if (fixed >= 0 && dynamic >= 0 && fixed <= INT64_MAX - dynamic) launch.shared_bytes = fixed + dynamic;
  return launch;
}

bool is_copy_name(std::string_view name) { return name.starts_with("Memcpy") || name.starts_with("MEMCPY"); }

int64_t direction_in(std::string_view name) {
  struct Spelling {
    std::string_view brief;
    hind::Direction direction;
  };
  for (const auto [brief, direction] : {Spelling{"H2D", hind::HOST_TO_DEVICE},
                                        {"D2H", hind::DEVICE_TO_HOST},
                                        {"D2D", hind::DEVICE_TO_DEVICE},
                                        {"P2P", hind::PEER_TO_PEER},
                                        {"H2H", hind::HOST_TO_HOST}}) {
    if (contains(name, brief) || contains(name, direction_name(direction))) return direction;
  }
  if (contains(name, "TRANSFER_HTOD")) return hind::UNIFIED_HOST_TO_DEVICE;
  if (contains(name, "TRANSFER_DTOH")) return hind::UNIFIED_DEVICE_TO_HOST;
  return contains(name, "TRANSFER_DTOD") ? int64_t{hind::UNIFIED_DEVICE_TO_DEVICE} : kMissing;
}

// Such as cuStreamSynchronize, cudaMalloc or hipMemcpy.
bool is_function_of(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) && name.size() > prefix.size() && name[prefix.size()] >= 'A' &&
         name[prefix.size()] <= 'Z';
}

// The download from xprof's viewer has no arguments, and ties a launch to its work with a flow.
bool has_launch_flow(const ChromeEvent& event) {
  return event.cat == "\"gpu_launch\"" && !event.bind_id.empty();
}

bool is_correlated(const ChromeEvent& event) {
  return !event.arg("correlation_id").empty() || has_launch_flow(event);
}

// What is stored in other ways, serial numbers, and values that follow from the launch.
bool is_dropped(const JsonMember& arg) {
  constexpr std::array<std::string_view, 7> kKeys{
      "kernel_details", "memcpy_details", "memset_details", "scope_range_id", "run_id", "flow", "uid"};
  return arg.value == "\"\"" || std::ranges::find(kKeys, arg.key) != kKeys.end() ||
         contains(arg.key, "occupancy");
}

class Xprof final : public Dialect {
 public:
  explicit Xprof(const LineNames& names) {
    // In a file of several hosts, a process's name starts with that of its host.
    std::map<std::string_view, int64_t> hosts;
    for (const auto& [place, name] : names) {
      if (const size_t at = name.find("/host:CPU"); at != kNotFound && place.second == kMissing)
        hosts.emplace(std::string_view(name).substr(0, at), place.first);
    }
    for (const auto& [place, name] : names) {
      const auto [pid, tid] = place;
      if (const auto device = devices_.find(pid); device != devices_.end()) {
        lines_[place] = line_named(name, tid, device->second.is_gpu);
      } else if (const size_t at = name.find("/device:"); at != kNotFound && tid == kMissing) {
        const bool is_gpu = contains(name, "/device:GPU:");
        const int64_t ordinal = number_after(name, is_gpu ? "/device:GPU:" : "/device:TPU:");
        const auto host = hosts.find(std::string_view(name).substr(0, at));
        if (ordinal != kMissing)
          devices_[pid] = {host == hosts.end() ? kMissing : host->second, ordinal, is_gpu};
      }
    }
    is_recognised_ = !hosts.empty() || !devices_.empty();
  }

  bool is_recognised() const { return is_recognised_; }

  std::string_view recorder() const override { return "XLA profiler (xprof)"; }

  void add_slice(Rows& rows, const ChromeEvent& event, const Event& times) const override {
    const Place place{place_number(event.pid), place_number(event.tid)};
    const auto device = devices_.find(place.first);
    if (device == devices_.end()) {
      Row row{hind::RANGE, times, {.pid = place.first, .tid = place.second}};
      return add_host_event(rows, event, row);
    }
    Row row{hind::GPU_RANGE, times, {.pid = device->second.host, .device = device->second.ordinal}};
    const auto named = lines_.find(place);
    const Line unnamed = line_named({}, place.second, device->second.is_gpu);
    const Line& line = named == lines_.end() ? unnamed : named->second;
    row.track.stream = line.stream;
    if (line.name == "CUPTI overhead" && !is_correlated(event)) {
      row.kind = hind::OVERHEAD;
    } else if (line.stream != kMissing || (device->second.is_gpu && !event.arg("correlation_id").empty())) {
      return add_work(rows, event, row);
    } else if (line.name == "_counters_" && event.args.size() == 1 && number_of(event.args[0].value)) {
      row.kind = hind::SAMPLE;
      row.event = {.start = times.start, .reading = *number_of(event.args[0].value)};
      return rows.add(row, event);
    } else if (!line.name.empty()) {
      rows.add_label("line", line.name);
    }
    read_args(rows, event, row);
    rows.add(row, event);
  }

  Track track_of(const ChromeEvent& event) const override {
    const auto device = devices_.find(place_number(event.pid));
    if (device == devices_.end()) return Dialect::track_of(event);
    return {.pid = device->second.host, .device = device->second.ordinal};
  }

  bool is_on_host(const Place& place, std::string_view) const override {
    return !devices_.contains(place.first);
  }

  bool repeats_correlation(const ChromeEvent& event) const override { return has_launch_flow(event); }

  // The writer keeps the earliest events up to a limit, and does not say that it dropped the rest.
  void report(const Totals& totals, hind::Facts& facts) const override {
    if (totals.complete_events != 1'000'000 && totals.complete_events != 5'000'000) return;
    add_gap(facts, hind::Gap::DROPPED,
            "The trace has exactly as many events as the XLA profiler writes at most, so later ones were "
            "dropped. Profile fewer steps, or raise TF_PROFILER_TRACE_VIEWER_MAX_EVENTS.");
  }

 private:
  struct Device {
    int64_t host;
    int64_t ordinal;
    bool is_gpu;
  };

  struct Line {
    std::string name;
    int64_t stream;
  };

  // A stream that had overhead on it is named for that. Its id is then the line's.
  static Line line_named(const std::string& name, int64_t tid, bool is_gpu) {
    constexpr int64_t kFirstDerivedLine = 0xdeadbeef;
    if (!is_gpu) return {name, kMissing};
    if (name.starts_with("Stream #")) return {name, number_after(name, "Stream #")};
    const bool is_stream = (name.empty() || name == "CUPTI overhead") && tid >= 0 && tid < kFirstDerivedLine;
    return {name, is_stream ? tid : kMissing};
  }

  static void read_args(Rows& rows, const ChromeEvent& event, Row& row) {
    if (has_launch_flow(event)) row.event.correlation = id_number(event.bind_id);
    for (const JsonMember& arg : event.args) {
      const auto [key, value] = arg;
      if (key == "correlation_id") {
        const bool is_id = !unquoted(value).empty() && is_digit(unquoted(value).front());
        row.event.correlation = is_id ? id_number(value) : kMissing;
      } else if (key == "context_id") {
        if (row.track.stream != kMissing)
          row.track.context = number_after(value, contains(value, "$$") ? "$$" : "\"");
      } else if (key == "cuda_graph_id") {
        row.event.graph_id = integer(value);
      } else if (key == "cuda_graph_node_id") {
        row.event.graph_node = integer(value);
      } else if (rows.wants_details(row.kind) && !is_dropped(arg)) {
        rows.add_detail(arg);
      }
    }
  }

  static Kind kind_of_work(const ChromeEvent& event) {
    const std::string_view name = unquoted(event.name);
    if (!event.arg("kernel_details").empty()) return hind::KERNEL;
    if (!event.arg("memcpy_details").empty() || is_copy_name(name)) return hind::COPY;
    if (!event.arg("memset_details").empty() || name == "Memset") return hind::MEMSET;
    if (!event.arg("cuda_graph_exec_id").empty()) return hind::GRAPH;
    // Page faults and the lifetimes of allocations. Many versions leave out a kernel's details.
    const bool is_memory = name.starts_with("UM_") || name == "UnifiedMemory" || name == "MemoryAlloc" ||
                           name == "MemoryFree" || name == "MemoryResidency" ||
                           !event.arg("memory_residency_details").empty();
    return is_memory ? hind::OTHER : hind::KERNEL;
  }

  static void add_work(Rows& rows, const ChromeEvent& event, Row& row) {
    row.kind = kind_of_work(event);
    if (!rows.wants(row.kind)) return;
    read_args(rows, event, row);
    Transfer& transfer = row.transfer;
    if (row.kind == hind::COPY) {
      const std::string_view details = event.arg("memcpy_details");
      transfer = {.direction = direction_in(event.name),
                  .source = memory_named(detail(details, "kind_src:")),
                  .destination = memory_named(detail(details, "kind_dst:")),
                  .asynchronous = integer(detail(details, "async:"))};
      if (transfer.direction == hind::PEER_TO_PEER)
        transfer.destination_device = integer(detail(details, "dest:"));
      row.event.bytes = integer(detail(details, "size:"));
      rows.add(row, copy_name(transfer));
    } else if (row.kind == hind::MEMSET) {
      const std::string_view details = event.arg("memset_details");
      transfer = {.destination = memory_named(detail(details, "kind:")),
                  .asynchronous = integer(detail(details, "async:"))};
      row.event.bytes = integer(detail(details, "num_bytes:"));
      rows.add(row, memset_name(transfer));
    } else {
      row.launch = launch_of(event.arg("kernel_details"));
      rows.add(row, event);
    }
  }

  static void add_host_event(Rows& rows, const ChromeEvent& event, Row& row) {
    const std::string_view stored = unquoted(event.name);
    if (is_correlated(event) && !stored.starts_with("NVTX:")) return add_call(rows, event, row);
    const std::string_view step = unquoted(event.arg("step_num"));
    if (stored.starts_with('$')) {
      row.kind = hind::PYTHON_CALL;
    } else if (!event.arg("hlo_op").empty() ||
               unquoted(event.arg("long_name")).ends_with(":" + std::string(stored))) {
      row.kind = hind::OPERATOR;
    } else if (row.event.duration == 0 && step.empty()) {
      row.kind = hind::MARK;  // An instant is written as a picosecond.
    }
    if (!rows.wants(row.kind)) return;
    read_args(rows, event, row);
    const std::string_view name = rows.parser.text_of(event.name);
    if (row.kind == hind::RANGE && !step.empty()) return rows.add(row, step_name(name, step));
    rows.add(row, name.substr(row.kind == hind::PYTHON_CALL ? 1 : 0));
  }

  // The analyzer knows a step by its name.
  static std::string step_name(std::string_view name, std::string_view number) {
    if (name == number || name.ends_with(" " + std::string(number))) name.remove_suffix(number.size());
    std::string text(name);
    if (!text.empty() && !text.ends_with(' ')) text += ' ';
    if (!text.ends_with("step ") && !text.ends_with("Step ")) text += "step ";
    return text.append(number);
  }

  // A launch is named after its kernel, and a copy after its direction. Their functions are not recorded.
  static void add_call(Rows& rows, const ChromeEvent& event, Row& row) {
    const std::string_view name = unquoted(event.name);
    const bool in_runtime = is_function_of("cuda", name) || is_function_of("hip", name);
    row.kind = in_runtime ? hind::RUNTIME_CALL : hind::DRIVER_CALL;
    if (!rows.wants(row.kind)) return;
    read_args(rows, event, row);
    if (in_runtime || is_function_of("cu", name))
      return rows.add(row, api_name(name.substr(0, name.find(" ("))));
    if (is_copy_name(name) || name == "Memset") {
      const std::string_view details = event.arg(name == "Memset" ? "memset_details" : "memcpy_details");
      // The analyzer takes a plain copy call to block, so one that is not known to do so says "Launch".
      const std::string_view async = detail(details, "async:");
      return rows.add(row, std::string(name).append(async.empty() ? " Launch" : async == "1" ? "Async" : ""));
    }
    if (name == "MemoryAlloc" || name == "MemoryFree" || name == "HostRegister" || name == "HostUnregister")
      return rows.add(row, name);
    rows.add_detail({"launched", event.name});
    rows.add(row, "Kernel Launch");
  }

  std::map<int64_t, Device> devices_;
  std::map<Place, Line> lines_;
  bool is_recognised_ = false;
};

// Each line is a process here. A GPU has one for each stream, one that repeats all its kernels and one that
// repeats all its copies.
class Timeline final : public TimelineDialect {
 public:
  explicit Timeline(const LineNames& names) {
    for (const auto& [place, name] : names) {
      if (place.second != kMissing || !name.starts_with('/')) continue;
      is_recognised_ |= name.ends_with(" Compute") || contains(name, "/stream:");
      const int64_t device = std::max(number_after(name, "/gpu:"), number_after(name, "/device:GPU:"));
      Line line{device, std::max(number_after(name, "/stream:"), number_after(name, "/stream#")), name};
      line.repeats_copies = contains(name, "/memcpy");
      line.repeats_kernels = contains(name, "/stream:all");
      if (device != kMissing && (contains(name, "/stream") || line.repeats_copies)) {
        if (line.stream != kMissing) with_streams_.insert(device);
        lines_[place.first] = std::move(line);
      } else if (host_ == kMissing) {
        host_ = place.first;
      }
    }
  }

  bool is_recognised() const { return is_recognised_; }

  std::string_view recorder() const override { return "TensorFlow timeline"; }

  // On its stream's line, a copy that an operator made has the operator's name, as a kernel does.
  void look_at(const ChromeEvent& event) override {
    const Line* line = line_of(event);
    if (line != nullptr && line->repeats_copies) copies_.insert(identity_of(*line, event));
  }

  void add_slice(Rows& rows, const ChromeEvent& event, const Event& times) const override {
    const Line* line = line_of(event);
    Row row{hind::OPERATOR, times, track_of(event)};
    if (line != nullptr) {
      const bool repeats = line->repeats_copies || line->repeats_kernels;
      if (repeats && with_streams_.contains(line->device)) return;
      row.kind = copies_.contains(identity_of(*line, event)) || is_copy_name(unquoted(event.name))
                     ? hind::COPY
                 : repeats || line->stream != kMissing ? hind::KERNEL
                                                       : hind::OTHER;
    }
    if (!rows.wants(row.kind)) return;
    for (const JsonMember& arg : event.args) {
      if (arg.key != "op") rows.add_detail(arg);
    }
    if (row.kind == hind::COPY) {
      row.transfer.direction = std::max(direction_in(event.name), direction_in(line->name));
      return rows.add(row, copy_name(row.transfer));
    }
    // The event is named for the type of its operator, if it has one.
    const bool has_type = event.name != "\"unknown\"" && event.name != "\"\"";
    rows.add(row,
             rows.parser.text_of(has_type || event.arg("name").empty() ? event.name : event.arg("name")));
  }

  Track track_of(const ChromeEvent& event) const override {
    const Line* line = line_of(event);
    if (line == nullptr) return Dialect::track_of(event);
    return {.pid = host_, .device = line->device, .stream = line->stream};
  }

  bool is_on_host(const Place& place, std::string_view name) const override {
    return !lines_.contains(place.first) && !name.ends_with(" Tensors");
  }

 private:
  struct Line {
    int64_t device;
    int64_t stream;
    std::string name;
    bool repeats_copies = false;
    bool repeats_kernels = false;
  };

  using Identity = std::array<uint64_t, 4>;

  static Identity identity_of(const Line& line, const ChromeEvent& event) {
    return {static_cast<uint64_t>(line.device), hash_bytes(event.ts), hash_bytes(event.dur),
            hash_bytes(event.name)};
  }

  const Line* line_of(const ChromeEvent& event) const {
    const auto found = lines_.find(place_number(event.pid));
    return found == lines_.end() ? nullptr : &found->second;
  }

  std::map<int64_t, Line> lines_;
  std::set<int64_t> with_streams_;
  std::set<Identity> copies_;
  int64_t host_ = kMissing;
  bool is_recognised_ = false;
};

}  // namespace

std::unique_ptr<Dialect> xprof_dialect(const LineNames& names) {
  auto dialect = std::make_unique<Xprof>(names);
  return dialect->is_recognised() ? std::move(dialect) : nullptr;
}

std::unique_ptr<TimelineDialect> timeline_dialect(const LineNames& names) {
  auto dialect = std::make_unique<Timeline>(names);
  return dialect->is_recognised() ? std::move(dialect) : nullptr;
}

}  // namespace hindsight::chrome_trace
