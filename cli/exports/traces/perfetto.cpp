// Perfetto's protobuf: a Trace of packets, all in one sequence, that hold track events.

#include <fmt/format.h>

#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "analyzer/names.h"
#include "cli/exports/traces/trace_sink.h"
#include "cli/output/plain_text.h"

namespace hindsight::traces {
namespace {

using Message = protozero::pbf_writer;

// The fields and values of Perfetto's messages that are used here.
// clang-format off
namespace trace { enum { kPacket = 1 }; }
namespace packet {
enum { kClockSnapshot = 6, kTimestamp = 8, kSequence = 10, kTrackEvent = 11, kInternedData = 12, kFlags = 13,
       kTrackDescriptor = 60 };
enum { kStateCleared = 1, kNeedsState = 2 };
}
namespace snapshot { enum { kClocks = 1, kClockId = 1, kTimestamp = 2 }; enum { kRealTime = 1, kBootTime = 6 }; }
namespace descriptor { enum { kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5, kCounter = 8 }; }
namespace task { enum { kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6 }; }
namespace counter { enum { kUnit = 3 }; enum { kUnspecified = 0, kNanoseconds = 1, kBytes = 3 }; }
namespace interned {
enum Table { kCategories = 1, kNames = 2, kKeys = 3, kLogBodies = 20, kValues = 29 };
enum { kIid = 1, kText = 2 };
}
namespace event {
enum { kCategory = 3, kAnnotation = 4, kLegacy = 6, kType = 9, kName = 10, kTrack = 11, kLogMessage = 21,
       kCounterValue = 44, kFlow = 47 };
enum Type { kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4 };
}
namespace legacy { enum { kBindId = 8, kFlowDirection = 13 }; enum { kFlowIn = 1 }; }
namespace annotation { enum { kKey = 1, kBool = 2, kInt = 4, kDouble = 5, kPointer = 7, kValue = 17 }; }
namespace log_message { enum { kBody = 2, kPriority = 3 }; enum { kDebug = 3, kInfo, kWarning, kError, kFatal }; }
// clang-format on

// Perfetto drops slices from a depth of 255.
constexpr uint32_t kDeepest = 250;

// Keys that are interned first, after kNumberKeys, so that their ids are known.
enum FixedKey : Id { kPayload = TextCache::kFirstId + kNumberKeys.size(), kUnfinishedFlag, kUntimedFlag };
constexpr std::array<std::string_view, 3> kFixedKeys{"payload", "unfinished", "untimed"};

// Appends one packet, which is complete when this is destroyed.
struct Packet {
  explicit Packet(std::string& out) : whole(out), fields(whole, trace::kPacket) {
    fields.add_uint32(packet::kSequence, 1);
  }
  Message whole, fields;
};

// The same for a packet with a track event.
struct EventPacket {
  EventPacket(event::Type type, int64_t time, uint32_t track, std::string& out) : whole(out) {
    whole.fields.add_int64(packet::kTimestamp, time);
    if (type == event::kBegin || type == event::kInstant)
      whole.fields.add_uint32(packet::kFlags, packet::kNeedsState);
    fields = Message(whole.fields, packet::kTrackEvent);
    fields.add_enum(event::kType, type);
    fields.add_uint32(event::kTrack, track);
  }

  Message annotate(Id key) {
    Message message(fields, event::kAnnotation);
    message.add_uint32(annotation::kKey, key);
    return message;
  }

  Packet whole;
  Message fields;
};

int priority_of(int64_t severity) {
  using namespace log_message;
  constexpr std::array kBySyslogLevel{kFatal, kFatal, kFatal, kError, kWarning, kInfo, kInfo, kDebug};
  return severity >= 0 && severity < std::ssize(kBySyslogLevel) ? kBySyslogLevel[severity] : kInfo;
}

// Ids mean something only within a process or an origin, and Perfetto's flows are global.
uint64_t flow_id(int64_t scope, int64_t id, uint64_t name = 0) {
  const std::array<uint64_t, 3> key{static_cast<uint64_t>(scope), static_cast<uint64_t>(id), name};
  return hash_bytes({reinterpret_cast<const char*>(key.data()), sizeof(key)});
}

// One of the sequence's tables of strings.
class Strings {
 public:
  explicit Strings(interned::Table table) : table_(table) {}

  Id intern(std::string_view text, std::string& out) {
    const auto [iid, is_new] = cache_.find(text);
    if (!is_new) return iid;
    Packet definition(out);
    Message data(definition.fields, packet::kInternedData);
    Message entry(data, table_);
    entry.add_uint32(interned::kIid, iid);
    entry.add_string(interned::kText, valid_utf8(table_ == interned::kNames ? demangled(text) : text));
    return iid;
  }

  // For a text of the current batch.
  void prepare(Id id, const TextPool& texts, std::string& out) {
    if (iids_.empty()) iids_.resize(texts.size());
    if (iids_[id] == 0) iids_[id] = intern(texts[id], out);
  }
  Id operator[](Id id) const { return iids_[id]; }

  bool is_full() const { return cache_.is_full(); }

  void begin_batch(bool afresh) {
    iids_.clear();
    if (afresh) cache_ = {};
  }

 private:
  interned::Table table_;
  TextCache cache_;
  std::vector<Id> iids_;
};

class PerfettoWriter final : public Writer {
 public:
  using Writer::Writer;

  std::string opening() override {
    std::string out;
    clear_state(out);
    if (!layout_.unix_zero) return out;
    {
      Packet clocks(out);
      Message list(clocks.fields, packet::kClockSnapshot);
      for (const auto& [id, time] :
           {std::pair{snapshot::kBootTime, int64_t{0}}, std::pair{snapshot::kRealTime, *layout_.unix_zero}}) {
        Message clock(list, snapshot::kClocks);
        clock.add_uint32(snapshot::kClockId, id);
        clock.add_int64(snapshot::kTimestamp, time);
      }
    }
    return out;
  }

  // Work that merely runs during other work is no part of it.
  uint32_t depth_of(const Row& row) const override {
    if (row.group == Group::samples) return 0;
    const bool apart = row.group == Group::work || row.group == Group::waits || row.group == Group::spans ||
                       row.group == Group::gaps;
    return apart ? 1 : kDeepest;
  }

  // A row's lanes share its name, by which Perfetto draws them as one track.
  uint32_t add_track(const Row& row, uint32_t lane, std::string& out) override {
    const Process& process = *row.process;
    // Only a thread's log messages are accepted.
    if (row.group == Group::log && lane == 0) return add_thread(process, kMissing, "log", out);
    std::string name = row.title();
    uint32_t parent = process_track(process, out);
    if (row.on_gpu) {
      name = fmt::format("{} {}", layout_.gpu_name(process, row.device), name);
    } else if (row.tid != kMissing) {
      const std::string thread = layout_.thread_name(process, row.tid);
      uint32_t& known = threads_[{process.serial, row.tid}];
      if (known == 0) known = add_thread(process, row.tid, thread, out);
      parent = known;
      name = fmt::format("{}: {}", thread.empty() ? fmt::format("thread {}", row.tid) : thread, name);
    }
    return describe(process, out, [&](Message& track) {
      track.add_uint32(descriptor::kParent, parent);
      track.add_string(descriptor::kName, valid_utf8(name));
      if (row.group != Group::samples) return;
      Message(track, descriptor::kCounter)
          .add_enum(counter::kUnit, name.ends_with("_bytes") ? counter::kBytes
                                    : name.ends_with("_ns")  ? counter::kNanoseconds
                                                             : counter::kUnspecified);
    });
  }

  void write(const Slice& slice, std::string& out) const override {
    const Event row = batch()[slice.kind][slice.row];
    if (slice.kind == hind::SAMPLE) {
      EventPacket(event::kCounter, slice.time.begin, slice.track, out)
          .fields.add_double(event::kCounterValue, row.reading);
      return;
    }
    const bool instant = slice.time.begin == slice.time.end;
    write_start(slice, row, instant ? event::kInstant : event::kBegin, out);
    if (!instant && slice.time.end != kNever)
      const EventPacket end(event::kEnd, slice.time.end, slice.track, out);
  }

 private:
  void clear_state(std::string& out) {
    Packet(out).fields.add_uint32(packet::kFlags, packet::kStateCleared);
    for (const std::string_view key : kNumberKeys) keys_.intern(key, out);
    for (const std::string_view key : kFixedKeys) keys_.intern(key, out);
    for (size_t kind = 0; kind < kKindCount; ++kind)
      category_iids_[kind] = categories_.intern(category_of(static_cast<Kind>(kind)), out);
  }

  void reset_names(std::string& out) override {
    const std::array tables{&categories_, &names_, &keys_, &values_, &bodies_};
    const bool afresh = std::ranges::any_of(tables, &Strings::is_full);
    for (Strings* table : tables) table->begin_batch(afresh);
    if (afresh) clear_state(out);
  }

  size_t prepare_names(const Slice& slice, std::string& out) override {
    constexpr size_t kEventBytes = 90, kCounterBytes = 16;
    if (slice.kind == hind::SAMPLE) return 2 * kCounterBytes;
    const TextPool& texts = batch().definitions.text;
    const Id name = name_of(slice);
    names_.prepare(name, texts, out);
    if (own_category(slice) != 0) categories_.prepare(own_category(slice), texts, out);
    if (slice.kind == hind::LOG) bodies_.prepare(name, texts, out);
    for (uint32_t at = 0; at < slice.rows && slice.kind == hind::KERNEL_COUNTER; ++at)
      keys_.prepare(batch()[slice.kind].name[slice.row + at], texts, out);
    return kEventBytes + kCounterBytes * slice.rows;
  }

  void encode_argument(std::string_view key, std::string_view value, std::string& encoded,
                       std::string& out) override {
    Message fields(encoded);
    Message message(fields, event::kAnnotation);
    message.add_uint32(annotation::kKey, keys_.intern(key, out));
    int64_t number = 0;
    std::from_chars(value.begin(), value.end(), number);
    if (value == fmt::format_int(number).c_str()) {
      message.add_int64(annotation::kInt, number);
    } else {
      message.add_uint32(annotation::kValue, values_.intern(value, out));
    }
  }

  void write_start(const Slice& slice, const Event& row, event::Type type, std::string& out) const {
    EventPacket start(type, slice.time.begin, slice.track, out);
    const Id name = name_of(slice);
    const Id category = own_category(slice);
    start.fields.add_uint32(event::kCategory,
                            category != 0 ? categories_[category] : category_iids_[slice.kind]);
    start.fields.add_uint32(event::kName, names_[name]);
    append_shared_arguments(slice, row, out);
    for_each_number(slice.kind, row, [&](Number key, int64_t value) {
      start.annotate(TextCache::kFirstId + static_cast<Id>(key))
          .add_int64(key == Number::address ? annotation::kPointer : annotation::kInt, value);
    });
    if (row.duration < 0)
      start.annotate(row.duration == kUnfinished ? kUnfinishedFlag : kUntimedFlag)
          .add_bool(annotation::kBool, true);

    if (slice.kind == hind::KERNEL_COUNTER) {
      const Events& table = batch()[slice.kind];
      for (size_t at = slice.row; at < slice.row + slice.rows; ++at)
        start.annotate(keys_[table.name[at]]).add_double(annotation::kDouble, table.reading[at]);
    } else if (slice.kind == hind::LOG) {
      Message message(start.fields, event::kLogMessage);
      message.add_uint32(log_message::kBody, bodies_[name]);
      message.add_enum(log_message::kPriority, priority_of(row.status));
    } else if (!std::isnan(row.reading)) {
      start.annotate(kPayload).add_double(annotation::kDouble, row.reading);
    }
    if (row.correlation != kMissing) add_flow(slice, row, start.fields);
  }

  void add_flow(const Slice& slice, const Event& row, Message& fields) const {
    const Process& process = *owners_[slice.track];
    if (is_launch(slice)) {
      fields.add_fixed64(event::kFlow, flow_id(process.serial, row.correlation));
    } else if (is_gpu_work(slice.kind)) {
      // A plain flow id would chain a graph's kernels to each other. This ties each of them to the call.
      Message binding(fields, event::kLegacy);
      binding.add_uint64(legacy::kBindId, flow_id(process.serial, row.correlation));
      binding.add_enum(legacy::kFlowDirection, legacy::kFlowIn);
    } else if (slice.kind == hind::FLOW_START || slice.kind == hind::FLOW_END) {
      fields.add_fixed64(event::kFlow, flow_id(process.origin, row.correlation, hash_bytes(text(row.name))));
    }
  }

  template <class Fill>
  uint32_t describe(const Process& process, std::string& out, Fill fill) {
    const auto uuid = static_cast<uint32_t>(owners_.size());
    owners_.push_back(&process);
    Packet definition(out);
    Message track(definition.fields, packet::kTrackDescriptor);
    track.add_uint32(descriptor::kUuid, uuid);
    fill(track);
    return uuid;
  }

  uint32_t process_track(const Process& process, std::string& out) {
    uint32_t& uuid = processes_[process.serial];
    if (uuid != 0) return uuid;
    return uuid = describe(process, out, [&](Message& track) {
             Message about(track, descriptor::kProcess);
             about.add_int64(task::kPid, process.shown_pid);
             about.add_string(task::kProcessName, valid_utf8(process.name));
           });
  }

  uint32_t add_thread(const Process& process, int64_t tid, const std::string& name, std::string& out) {
    process_track(process, out);
    // Perfetto takes the thread whose id is the pid for the main one.
    if (tid == process.pid && tid != kMissing) {
      tid = process.shown_pid;
    } else if (tid <= 0 || tid >= kFirstMadeUpId) {
      tid = next_tid_++;
    }
    return describe(process, out, [&](Message& track) {
      Message about(track, descriptor::kThread);
      about.add_int64(task::kPid, process.shown_pid);
      about.add_int64(task::kTid, tid);
      if (!name.empty()) about.add_string(task::kThreadName, valid_utf8(name));
    });
  }

  Strings categories_{interned::kCategories}, names_{interned::kNames}, keys_{interned::kKeys},
      values_{interned::kValues}, bodies_{interned::kLogBodies};
  std::array<Id, kKindCount> category_iids_{};

  std::vector<const Process*> owners_{nullptr};  // By uuid.
  std::map<uint32_t, uint32_t> processes_;
  std::map<std::pair<uint32_t, int64_t>, uint32_t> threads_;
  int64_t next_tid_ = kFirstMadeUpId + std::ssize(part_.processes);
};

std::unique_ptr<Writer> open_perfetto(const Layout& layout, const Part& part) {
  return std::make_unique<PerfettoWriter>(layout, part);
}

Exported write_perfetto(const Export& job) {
  return write_trace(job, Layout(job.read, job.partition), {"pftrace", Threads::divided, open_perfetto});
}

}  // namespace
}  // namespace hindsight::traces

namespace hindsight {

const Exporter kPerfettoExporter{.extension = "pftrace",
                                 .description = "A Perfetto trace",
                                 .write = traces::write_perfetto,
                                 .compresses = true,
                                 .partitions = true};

}  // namespace hindsight
