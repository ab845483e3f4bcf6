#include "analyzer/timeline/timeline_sink.h"

#include <tsl/robin_map.h>

#include <charconv>

#include "analyzer/failed_calls.h"
#include "analyzer/names.h"
#include "analyzer/telemetry_logs.h"
#include "analyzer/timeline/linking.h"
#include "analyzer/timeline/search.h"
#include "formats/facts.h"

namespace hindsight {
namespace {

constexpr std::array kWorkKinds{hind::KERNEL, hind::COPY, hind::MEMSET, hind::GRAPH};
constexpr std::array kCallKinds{hind::RUNTIME_CALL, hind::DRIVER_CALL};
constexpr std::array kScopeKinds{hind::RANGE, hind::SPAN, hind::OPERATOR};
constexpr size_t kMostFatalCalls = 1024;

// Times are held within 146 years of zero, so that the difference of any two fits.
constexpr int64_t kLatest = (int64_t{1} << 62) - 1;

uint64_t group_of(const Definitions& definitions, Id attributes) {
  for (const Attribute& it : definitions.attributes[attributes]) {
    if (definitions.text[it.key] == "Process Group Ranks") return hash_bytes(definitions.text[it.value]);
  }
  return 0;
}

// The families of a batch's range names. There can be one name an event, so this is done on all cores.
struct Families {
  TextPool text;
  std::vector<Id> of_name;

  Families() = default;
  explicit Families(const Batch& batch) : of_name(batch.definitions.text.size(), kNone) {
    for (const Kind kind : kScopeKinds) {
      for (size_t row = 0; row < batch[kind].rows; ++row) {
        const Id name = batch[kind].name[row];
        if (of_name[name] == kNone) of_name[name] = text.intern(family_of(batch.definitions.text[name]));
      }
    }
  }
};

}  // namespace

class TimelineSink::Builder {
 public:
  Builder(uint32_t origin, const Filter& filter) : filter_(filter) { timeline_.origin = origin; }

  void add(const Batch& batch, const Families& families, const Origin& surveyed, Depth depth) {
    batch_ = &batch;
    track_of_.clear();
    for (Id id = 0; id < batch.definitions.tracks.size(); ++id) {
      const Track track = batch.definitions.tracks[id];
      track_of_.push_back(filter_.accepts(track) ? tracks_.intern(track) : kNone);
    }
    for (const Kind kind : kWorkKinds) add_work(kind);
    if (depth == Depth::everything) add_the_rest(families);
    timeline_.source.add(batch.facts, surveyed);
  }

  void add_the_rest(const Families& families) {
    for (const Kind kind : kCallKinds) add_calls(kind);
    for (const Kind kind : kScopeKinds) {
      each(kind, &families, [&](const Timed& event, Index, size_t) {
        timeline_.scopes.push_back({event.start, event.end, scope_label(event), kNone});
      });
    }
    each(hind::OVERHEAD, nullptr,
         [&](const Timed& event, Index, size_t) { timeline_.overheads.push_back(event); });
    add_memory(hind::ALLOCATION, 1);
    add_memory(hind::RELEASE, -1);
    add_readings();
    add_stream_events();
  }

  const Timeline& finish() {
    settle_facts(timeline_.source.facts);
    for (Id id = 0; id < tracks_.size(); ++id) timeline_.tracks.push_back(tracks_[id]);
    for (Id id = 0; id < details_.size(); ++id) timeline_.details.push_back(details_[id]);
    const int64_t last = std::clamp(timeline_.source.extent.end, -kLatest, kLatest);
    for (Scope& scope : timeline_.scopes) scope.end = std::min(scope.end, last);
    wide_correlations_ = {};
    link(timeline_, stream_events_);
    return timeline_;
  }

 private:
  struct PlainDetail : Detail {
    bool operator==(const PlainDetail& other) const {
      return launch == other.launch && transfer == other.transfer && bytes == other.bytes &&
             group == other.group;
    }
  };

  // An event has 32 bits for it. Wider ids, as of xprof's flows, are numbered in the upper half of those.
  Index correlation_of(int64_t correlation) {
    constexpr Index kFirstWide = Index{1} << 31;
    if (correlation < kFirstWide) return correlation < 0 ? kNone : static_cast<Index>(correlation);
    return kFirstWide + wide_correlations_.intern(correlation);
  }

  Index label_for(Kind kind, std::string_view text) {
    const auto [entry, is_new] =
        labels_.try_emplace(uint64_t{names_.intern(text)} << 8 | kind, timeline_.labels.size());
    if (is_new) {
      std::string name = kind == hind::KERNEL ? demangled(text) : std::string(text);
      const Role role = role_of(kind, name);
      timeline_.labels.push_back({std::move(name), kind, role});
    }
    return entry->second;
  }

  Index scope_label(const Timed& event) {
    if (timeline_.labels[event.label].track == kNone) timeline_.labels[event.label].track = event.track;
    if (timeline_.labels[event.label].track == event.track) return event.label;
    const auto [entry, is_new] = labels_on_other_tracks_.try_emplace(
        uint64_t{event.label} << 32 | event.track, timeline_.labels.size());
    if (is_new) timeline_.labels.emplace_back(Label(timeline_.labels[event.label])).track = event.track;
    return entry->second;
  }

  // Calls visit(event, id, row) for each event of a table that has times and passes the filter.
  template <class Visit>
  void each(Kind kind, const Families* families, Visit visit) {
    const Events& table = (*batch_)[kind];
    if (table.rows == 0) return;
    const TextPool& text = families != nullptr ? families->text : batch_->definitions.text;
    std::vector<Index> label_of(text.size(), kNone);
    const int64_t first_id = timeline_.source.events[kind];
    for (size_t row = 0; row < table.rows; ++row) {
      const int64_t start = std::clamp(table.start[row], -kLatest, kLatest);
      const int64_t duration = table.duration[row];
      const Index track = track_of_[table.track[row]];
      if (track == kNone || (duration == kUntimed && kind != hind::KERNEL) ||
          !filter_.accepts(timeline_.origin, start))
        continue;
      const Id name = families != nullptr ? families->of_name[table.name[row]] : table.name[row];
      if (label_of[name] == kNone) label_of[name] = label_for(kind, text[name]);
      Timed event{start, std::min(end_of(start, duration), kLatest), label_of[name], track};
      const auto id = static_cast<Index>(first_id + row);
      if (duration < 0 && kind != hind::ALLOCATION && kind != hind::RELEASE && kind != hind::SAMPLE) {
        timeline_.unfinished.push_back({event, id, duration});
        if (families == nullptr) continue;
        timeline_.unfinished.back().label = label_for(kind, batch_->definitions.text[table.name[row]]);
        event.end = kLatest;
      }
      visit(event, id, row);
    }
  }

  void add_work(Kind kind) {
    const Events& table = (*batch_)[kind];
    const Definitions& definitions = batch_->definitions;
    std::vector<Index> detail_of_launch(definitions.launches.size(), kNone);
    each(kind, nullptr, [&](const Timed& event, Index id, size_t row) {
      const bool is_plain = kind == hind::KERNEL && timeline_.role(event) != Role::communication;
      Index detail = is_plain ? detail_of_launch[table.launch[row]] : kNone;
      if (detail == kNone) {
        detail = details_.intern(
            {{definitions.launches[table.launch[row]], definitions.transfers[table.transfer[row]],
              table.bytes[row], group_of(definitions, table.attributes[row])}});
        if (is_plain) detail_of_launch[table.launch[row]] = detail;
      }
      timeline_.work.push_back({event, id, detail, correlation_of(table.correlation[row]), kNone});
    });
  }

  void add_calls(Kind kind) {
    const Events& table = (*batch_)[kind];
    each(kind, nullptr, [&](const Timed& event, Index id, size_t row) {
      timeline_.calls.push_back({event, id, correlation_of(table.correlation[row])});
      const int64_t status = table.status[row];
      if (status > 0 && is_fatal_status(status)) add_fatal_call({event, id, status});
    });
  }

  // After a fault every call fails, so only each thread's first is kept.
  void add_fatal_call(const Incomplete& call) {
    auto& calls = timeline_.fatal_calls;
    const auto same_thread = std::ranges::find(calls, call.track, &Incomplete::track);
    if (same_thread != calls.end()) {
      if (call.start < same_thread->start) *same_thread = call;
    } else if (calls.size() < kMostFatalCalls) {
      calls.push_back(call);
    }
  }

  void add_memory(Kind kind, int sign) {
    const Events& table = (*batch_)[kind];
    each(kind, nullptr, [&](const Timed& event, Index, size_t row) {
      const int64_t memory = batch_->definitions.transfers[table.transfer[row]].destination;
      if (table.bytes[row] > 0) {
        timeline_.memory.push_back({event.start, sign * table.bytes[row], table.object[row], event.track,
                                    static_cast<int32_t>(memory)});
      }
    });
  }

  void add_readings() {
    // Such a log has no work to set them against.
    if (is_telemetry_log(timeline_.source)) return;
    const Events& table = (*batch_)[hind::SAMPLE];
    each(hind::SAMPLE, nullptr, [&](const Timed& event, Index, size_t row) {
      if (tracks_[event.track].device != kMissing && !std::isnan(table.reading[row]))
        timeline_.readings.push_back({event.start, table.reading[row], event.label, event.track});
    });
  }

  void add_stream_events() {
    const Definitions& definitions = batch_->definitions;
    for (const Kind kind : {hind::EVENT_RECORD, hind::SYNC}) {
      const Events& table = (*batch_)[kind];
      for (size_t row = 0; row < table.rows; ++row) {
        StreamEvent event{kind == hind::SYNC, track_of_[table.track[row]],
                          correlation_of(table.correlation[row]), table.object[row]};
        if (event.track == kNone ||
            (event.is_wait && definitions.text[table.name[row]] != "Stream Wait Event"))
          continue;
        int64_t record = kMissing;
        for (const Attribute& attribute : definitions.attributes[table.attributes[row]]) {
          const std::string_view key = definitions.text[attribute.key];
          const std::string_view value = definitions.text[attribute.value];
          if (key == "wait_on_stream") std::from_chars(value.begin(), value.end(), event.awaited_stream);
          if (key == "wait_on_cuda_event_record_corr_id") std::from_chars(value.begin(), value.end(), record);
        }
        event.record_correlation = correlation_of(record);
        stream_events_.push_back(event);
      }
    }
  }

  const Filter& filter_;
  Timeline timeline_;
  TextPool names_;
  tsl::robin_map<uint64_t, Index, MixedHash> labels_;
  tsl::robin_map<uint64_t, Index, MixedHash> labels_on_other_tracks_;
  Pool<int64_t> wide_correlations_;
  Pool<Track> tracks_;
  Pool<PlainDetail> details_;
  std::vector<StreamEvent> stream_events_;

  const Batch* batch_ = nullptr;
  std::vector<Index> track_of_;
};

TimelineSink::TimelineSink(Visit visit, Filter filter, Depth depth)
    : visit_(std::move(visit)), filter_(std::move(filter)), depth_(depth) {}
TimelineSink::~TimelineSink() = default;

Needs TimelineSink::needs() const {
  using namespace hind;
  Needs needs;
  const auto add = [&](Kind kind, std::initializer_list<Field> fields) {
    needs.add(kind, {START, DURATION, TRACK, NAME});
    needs.add(kind, fields);
  };
  for (const Kind kind : kWorkKinds) add(kind, {});
  if (depth_ == Depth::gpu_work) return needs;
  for (const Kind kind : kWorkKinds) add(kind, {CORRELATION, LAUNCH, TRANSFER, BYTES});
  for (const Kind kind : kCallKinds) add(kind, {CORRELATION, STATUS});
  for (const Kind kind : kScopeKinds) add(kind, {});
  for (const Kind kind : {ALLOCATION, RELEASE}) add(kind, {TRANSFER, BYTES, OBJECT});
  for (const Kind kind : {SYNC, EVENT_RECORD}) add(kind, {CORRELATION, OBJECT, ATTRIBUTES});
  add(KERNEL, {ATTRIBUTES});
  add(OVERHEAD, {});
  add(MARK, {});
  add(SAMPLE, {READING});
  return needs;
}

Sink::Commit TimelineSink::consume(const Batch& batch) {
  return [this, &batch, families = depth_ == Depth::everything ? Families(batch) : Families(),
          surveyed = survey(batch)] {
    std::unique_ptr<Builder>& builder = builders_[batch.origin];
    if (!builder) builder = std::make_unique<Builder>(batch.origin, filter_);
    builder->add(batch, families, surveyed, depth_);
  };
}

void TimelineSink::end_origin(uint32_t origin) { visit_(builders_.extract(origin).mapped()->finish()); }

}  // namespace hindsight
