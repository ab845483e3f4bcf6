#include "analyzer/sql/event_tables.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <bit>

#include "formats/kinds.h"

namespace hindsight::sql {
namespace {

using Columns = std::vector<EventColumn>;
using Type = EventColumn::Type;

Columns operator+(Columns left, const Columns& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

int64_t known(int64_t value) { return value == kMissing ? kNull : value; }
int64_t code(int64_t id) { return id <= 0 ? kNull : id; }

EventColumn indexed(EventColumn column) {
  column.indexed = true;
  return column;
}

EventColumn number(const char* name, const char* meaning, Field field, Column<int64_t> Events::*column) {
  return {name, meaning, {field}, [column](const Definitions&, const Chunk& chunk, size_t row) {
            return known((chunk.events.*column)[row]);
          }};
}

EventColumn object(const char* name, const char* meaning) {
  return number(name, meaning, hind::OBJECT, &Events::object);
}

EventColumn reading(const char* name, const char* meaning) {
  return {name,
          meaning,
          {hind::READING},
          [](const Definitions&, const Chunk& chunk, size_t row) {
            const double value = chunk.events.reading[row];
            // Negative zero has the bits of kNull.
            return std::isnan(value) ? kNull : value == 0 ? 0 : std::bit_cast<int64_t>(value);
          },
          Type::real};
}

EventColumn named(const char* name, const char* meaning) {
  return indexed(
      {name,
       meaning,
       {hind::NAME},
       [](const Definitions&, const Chunk& chunk, size_t row) { return code(chunk.events.name[row]); },
       Type::text});
}

EventColumn of_track(const char* name, const char* meaning, int64_t Track::*member) {
  return {
      name, meaning, {hind::TRACK}, [member](const Definitions& definitions, const Chunk& chunk, size_t row) {
        return known(definitions.tracks[chunk.events.track[row]].*member);
      }};
}

EventColumn of_launch(const char* name, const char* meaning, int64_t Launch::*member) {
  return {name,
          meaning,
          {hind::LAUNCH},
          [member](const Definitions& definitions, const Chunk& chunk, size_t row) {
            return known(definitions.launches[chunk.events.launch[row]].*member);
          }};
}

EventColumn of_transfer(const char* name, const char* meaning, int64_t Transfer::*member) {
  return {name,
          meaning,
          {hind::TRANSFER},
          [member](const Definitions& definitions, const Chunk& chunk, size_t row) {
            return known(definitions.transfers[chunk.events.transfer[row]].*member);
          }};
}

// Spells a column of an enumeration as the schema does, in lower case.
template <class Enum>
EventColumn spelled(EventColumn column, Enum last, const std::string& (*name_of)(Enum)) {
  column.type = Type::text;
  column.read = [last, read = column.read](const Definitions& definitions, const Chunk& chunk, size_t row) {
    const int64_t value = read(definitions, chunk, row);
    return value > last ? kNull : code(value);
  };
  column.spell = [name_of](const Definitions&, int64_t value) {
    std::string name = name_of(static_cast<Enum>(value));
    for (char& c : name) c = static_cast<char>(std::tolower(c));
    return name;
  };
  return column;
}

EventColumn memory(const char* name, const char* meaning, int64_t Transfer::*member) {
  return spelled(of_transfer(name, meaning, member), hind::Memory_MAX, hind::Memory_Name<hind::Memory>);
}

EventColumn from_attributes(const char* name, const char* meaning, decltype(EventColumn::spell) spell) {
  return {
      name,
      meaning,
      {hind::ATTRIBUTES},
      [](const Definitions&, const Chunk& chunk, size_t row) { return code(chunk.events.attributes[row]); },
      Type::text,
      std::move(spell)};
}

EventColumn attribute(const char* key, const char* meaning) {
  return from_attributes(key, meaning, [key](const Definitions& definitions, int64_t id) {
    for (const Attribute& attribute : definitions.attributes[id]) {
      if (definitions.text[attribute.key] == key) return std::string(definitions.text[attribute.value]);
    }
    return std::string();
  });
}

std::string attributes_as_json(const Definitions& definitions, int64_t id) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer json(buffer);
  json.StartObject();
  for (const Attribute& attribute : definitions.attributes[id]) {
    for (const Id text : {attribute.key, attribute.value})
      json.String(definitions.text[text].data(), definitions.text[text].size());
  }
  json.EndObject();
  return {buffer.GetString(), buffer.GetSize()};
}

int64_t since_zero(const Chunk& chunk, int64_t time) {
  return __builtin_sub_overflow(time, chunk.zero, &time) ? kNull : time;
}

// A log line may be on a clock of its own, such as the kernel's, and then has no place in the recording.
EventColumn time(const char* name, const char* meaning, decltype(EventColumn::read) read) {
  const auto on_own_clock = [read = std::move(read)](const Definitions& definitions, const Chunk& chunk,
                                                     size_t row) {
    const bool is_foreign = chunk.kind == hind::LOG && definitions.tracks[chunk.events.track[row]].clock > 0;
    return is_foreign ? kNull : read(definitions, chunk, row);
  };
  return {.name = name,
          .meaning = meaning,
          .fields = {hind::START, hind::DURATION},
          .read = on_own_clock,
          .indexed = true,
          .counts_from_zero = true};
}

// The columns that come in groups.
struct Groups {
  EventColumn origin{"origin",
                     "The recording that the event is from, counted from 0",
                     {},
                     [](const Definitions&, const Chunk& chunk, size_t) { return int64_t{chunk.origin}; }};
  EventColumn id =
      indexed({"id",
               "The event's number among those of its kind in its origin, from 0. Findings cite it",
               {},
               [](const Definitions&, const Chunk& chunk, size_t row) {
                 return chunk.first_id + static_cast<int64_t>(row);
               }});
  EventColumn kind{
      "kind",     "Such as 'kernel' or 'runtime call'",
      {},         [](const Definitions&, const Chunk& chunk, size_t) { return int64_t{chunk.kind}; },
      Type::text, [](const Definitions&, int64_t value) { return kind_name(static_cast<Kind>(value)); }};
  EventColumn name = named("name", "Whole and demangled");
  Columns moment{time("start_ns", "From the start of the origin's recording, as in findings",
                      [](const Definitions&, const Chunk& chunk, size_t row) {
                        return chunk.events.duration[row] == kUntimed
                                   ? kNull
                                   : since_zero(chunk, chunk.events.start[row]);
                      })};
  Columns stretch =
      moment + Columns{time("end_ns", "On the same base. NULL if the event never ended",
                            [](const Definitions&, const Chunk& chunk, size_t row) {
                              const int64_t duration = chunk.events.duration[row];
                              return duration < 0
                                         ? kNull
                                         : since_zero(chunk, end_of(chunk.events.start[row], duration));
                            }),
                       {"duration_ns",
                        "NULL if the event never ended, or has no usable times",
                        {hind::DURATION},
                        [](const Definitions&, const Chunk& chunk, size_t row) {
                          return chunk.events.duration[row] < 0 ? kNull : chunk.events.duration[row];
                        }}};
  EventColumn pid = of_track("pid", "The process", &Track::pid);
  EventColumn tid = of_track("tid", "The thread", &Track::tid);
  EventColumn device = of_track("device", "The ordinal that the process knows the GPU by", &Track::device);
  Columns thread{pid, tid};
  Columns stream{pid, device, of_track("context", "The CUDA context", &Track::context),
                 of_track("stream", "The CUDA stream", &Track::stream)};
  Columns anywhere = stream + Columns{tid};
  EventColumn correlation =
      indexed(number("correlation", "Shared by a call and the GPU work that it launched, within a process",
                     hind::CORRELATION, &Events::correlation));
  EventColumn operation = indexed(
      number("operation", "Shared by an operator and the calls and work that it caused, within a process",
             hind::OPERATION, &Events::operation));
  Columns cause{correlation, operation};
  Columns graph{number("graph_id", "The CUDA graph that it ran in", hind::GRAPH_ID, &Events::graph_id),
                number("graph_node", "Its node in that graph", hind::GRAPH_NODE, &Events::graph_node)};
  EventColumn bytes = number("bytes", "Its size", hind::BYTES, &Events::bytes);
  EventColumn memory_kind =
      memory("memory", "Such as 'device', 'pinned' or 'managed'", &Transfer::destination);
  EventColumn asynchronous = of_transfer("asynchronous", "1 or 0", &Transfer::asynchronous);
  EventColumn cuda_event = object("cuda_event", "The id of the CUDA event");
  Columns shape{
      of_launch("grid_x", "Blocks", &Launch::grid_x),    of_launch("grid_y", "Blocks", &Launch::grid_y),
      of_launch("grid_z", "Blocks", &Launch::grid_z),    of_launch("block_x", "Threads", &Launch::block_x),
      of_launch("block_y", "Threads", &Launch::block_y), of_launch("block_z", "Threads", &Launch::block_z)};
  Columns resources{
      of_launch("cluster_x", "Blocks", &Launch::cluster_x),
      of_launch("cluster_y", "Blocks", &Launch::cluster_y),
      of_launch("cluster_z", "Blocks", &Launch::cluster_z),
      of_launch("registers", "Per thread", &Launch::registers),
      of_launch("shared_bytes", "Per block, static and dynamic together", &Launch::shared_bytes),
      of_launch("dynamic_shared_bytes", "Per block", &Launch::dynamic_shared_bytes),
      of_launch("shared_config_bytes", "Per SM, as the driver set it", &Launch::shared_config_bytes),
      of_launch("local_bytes", "Per thread", &Launch::local_bytes)};
  Columns route{
      spelled(of_transfer("direction", "Such as 'host_to_device' or 'peer_to_peer'", &Transfer::direction),
              hind::Direction_MAX, hind::Direction_Name<hind::Direction>),
      memory("source_memory", "Such as 'pageable', 'pinned' or 'device'", &Transfer::source),
      memory("destination_memory", "Likewise", &Transfer::destination),
      of_transfer("source_device", "An ordinal", &Transfer::source_device),
      of_transfer("destination_device", "An ordinal", &Transfer::destination_device),
      asynchronous};
  Columns closing{
      {"clock_ns",
       "The start on the origin's own clock, as the source gave it",
       {hind::START, hind::DURATION},
       [](const Definitions&, const Chunk& chunk, size_t row) {
         const int64_t start = chunk.events.start[row];
         return start == 0 && chunk.events.duration[row] == kUntimed ? kNull : start;
       }},
      from_attributes("attributes", "Further details as a JSON object of texts: attributes ->> 'domain'",
                      attributes_as_json)};
};

std::vector<EventTable> declare_tables() {
  const Groups all;
  const Columns timed = Columns{all.name} + all.stretch;
  const Columns instant = Columns{all.name} + all.moment;
  const Columns work = timed + all.stream + all.cause + all.graph;
  const Columns call = timed + all.thread + all.cause +
                       Columns{number("status", "The call's return code", hind::STATUS, &Events::status)};
  const Columns note = Columns{all.operation, reading("payload", "An annotation's number")};
  const Columns allocation = instant + all.anywhere +
                             Columns{all.correlation, all.bytes, all.memory_kind,
                                     object("address", "Where the memory is"), all.asynchronous};
  const Columns flow = instant + all.anywhere + Columns{all.correlation};
  const EventColumn value = reading("value", "The counter's reading, or what a memset wrote");
  std::vector<Kind> every_kind(kKindCount);
  for (size_t kind = 0; kind < kKindCount; ++kind) every_kind[kind] = static_cast<Kind>(kind);

  std::vector<EventTable> tables{
      {"kernels", "Kernel launches", {hind::KERNEL}, work + all.shape + all.resources},
      {"copies", "Memory copies and migrations", {hind::COPY}, work + Columns{all.bytes} + all.route},
      {"memsets",
       "Memory fills",
       {hind::MEMSET},
       work + Columns{all.bytes, all.memory_kind, object("value", value.meaning.c_str())}},
      {"graphs", "Graph launches timed as a whole", {hind::GRAPH}, work},
      {"gpu_work",
       "Kernels, copies, memsets and graphs together",
       {hind::KERNEL, hind::COPY, hind::MEMSET, hind::GRAPH},
       work + Columns{all.bytes}},
      {"runtime_calls", "Calls of the CUDA runtime", {hind::RUNTIME_CALL}, call},
      {"driver_calls", "Calls of the CUDA driver", {hind::DRIVER_CALL}, call},
      {"calls", "Runtime and driver calls together", {hind::RUNTIME_CALL, hind::DRIVER_CALL}, call},
      {"syncs",
       "Waits for an event, stream or context",
       {hind::SYNC},
       timed + all.stream + all.cause + Columns{all.cuda_event}},
      {"event_records",
       "CUDA events placed in a stream",
       {hind::EVENT_RECORD},
       instant + all.stream + all.cause + Columns{all.cuda_event}},
      {"overheads",
       "Time spent by the profiler, or by the driver loading and compiling",
       {hind::OVERHEAD},
       timed + all.anywhere + Columns{all.correlation}},
      {"ranges", "Annotations that nest within a thread", {hind::RANGE}, timed + all.thread + note},
      {"spans", "Annotations that may overlap", {hind::SPAN}, timed + all.thread + note},
      {"marks", "Annotations of an instant", {hind::MARK}, instant + all.thread + note},
      {"gpu_ranges",
       "Annotations that the source projected onto a stream",
       {hind::GPU_RANGE},
       timed + all.stream + Columns{all.operation}},
      {"operators",
       "Framework operators",
       {hind::OPERATOR},
       timed + all.thread + Columns{all.operation, object("sequence", "Autograd's sequence number")}},
      {"python_calls", "Python calls", {hind::PYTHON_CALL}, timed + all.thread},
      {"allocations", "Memory allocated", {hind::ALLOCATION}, allocation},
      {"releases", "Memory released", {hind::RELEASE}, allocation},
      {"flow_starts",
       "Where arrows begin. The two ends share a name and a correlation",
       {hind::FLOW_START},
       flow},
      {"flow_ends", "Where arrows end", {hind::FLOW_END}, flow},
      {"samples",
       "Telemetry and sampled counters, a row for each point",
       {hind::SAMPLE},
       instant + Columns{all.pid, all.device, value}},
      {"kernel_counters",
       "Hardware counters, a row for each metric of a launch",
       {hind::KERNEL_COUNTER},
       Columns{named("metric", "As its source names it"), value,
               attribute("kernel", "The name of the counter's kernel")} +
           all.moment + all.stream + Columns{all.correlation} + all.graph + all.shape},
      {"logs",
       "Lines of output and of logs",
       {hind::LOG},
       Columns{named("line", "Its text"), attribute("source", "Such as 'stderr' or 'kernel'"),
               number("severity", "As in syslog, where 3 is an error", hind::STATUS, &Events::status),
               spelled(of_track("clock", "Such as 'realtime', if clock_ns is not on the origin's clock",
                                &Track::clock),
                       hind::Clock_MAX, hind::Clock_Name<hind::Clock>)} +
           all.moment + Columns{all.pid}},
      {"other_events",
       "OS, MPI and library calls, page faults, and whatever else fits no other table",
       {hind::OTHER},
       timed + all.anywhere + all.cause + all.graph +
           Columns{attribute("category", "Such as 'os', 'mpi' or 'page fault'"), all.bytes,
                   object("object", "Such as the address of a page fault"),
                   reading("value", "Such as the number of page faults")}},
      {"events", "Every event of every kind", every_kind, timed + all.anywhere + all.cause},
  };
  for (EventTable& table : tables) {
    const Columns identity =
        table.kinds.size() > 1 ? Columns{all.origin, all.kind, all.id} : Columns{all.origin, all.id};
    table.columns = identity + table.columns + all.closing;
    for (EventColumn& column : table.columns) column.ends_previous = column.name == "end_ns";
  }
  return tables;
}

std::vector<EventTable> gather_kinds() {
  std::vector<EventTable> whole(kKindCount, event_tables().back());
  for (const EventTable& table : event_tables()) {
    for (const Kind kind : table.kinds) {
      Columns& columns = whole[kind].columns;
      for (const EventColumn& column : table.columns) {
        if (!column.is_name() && std::ranges::count(columns, column.name, &EventColumn::name) == 0)
          columns.push_back(column);
      }
      if (table.kinds.size() == 1) whole[kind] = {table.name, table.meaning, table.kinds, columns};
    }
  }
  return whole;
}

}  // namespace

const Column<Id>* EventColumn::deciding_ids(const Events& events) const {
  const Column<Id>* ids = nullptr;
  for_each_column([&]<class Value>(Field field, Column<Value> Events::*member, auto) {
    if constexpr (std::is_same_v<Value, Id>) {
      if (fields == std::vector{field}) ids = &(events.*member);
    }
  });
  return ids;
}

std::span<const EventTable> event_tables() {
  static const std::vector<EventTable> kTables = declare_tables();
  return kTables;
}

const EventTable& whole_table(Kind kind) {
  static const std::vector<EventTable> kTables = gather_kinds();
  return kTables[kind];
}

}  // namespace hindsight::sql
