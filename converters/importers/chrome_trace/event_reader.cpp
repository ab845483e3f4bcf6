#include "converters/importers/chrome_trace/event_reader.h"

namespace hindsight::chrome_trace {
namespace {

// A container is known by its start alone.
std::string_view whole(std::string_view value) {
  return value.starts_with('{') || value.starts_with('[') ? value.substr(0, extent_of_value(value).size)
                                                          : value;
}

uint64_t hash_of(std::initializer_list<std::string_view> values) {
  uint64_t hash = 0;
  for (const std::string_view value : values) hash = hash * 0x9E3779B97F4A7C15 + hash_bytes(unquoted(value));
  return hash;
}

std::string_view id_of(const ChromeEvent& event) { return whole(event.id.empty() ? event.id2 : event.id); }

// An async id holds within its process, unless it says otherwise.
uint64_t lane_of(const ChromeEvent& event, bool async) {
  if (!async) return hash_of({whole(event.pid), whole(event.tid)});
  const bool global = event.id.empty() && id_of(event).find("\"global\"") != std::string_view::npos;
  return hash_of(
      {"async", global ? "" : whole(event.pid), whole(event.cat), whole(event.scope), id_of(event)});
}

std::string description_of(char phase) {
  if (phase == 'N' || phase == 'O' || phase == 'D') return "object events";
  if (phase == 'V' || phase == 'v') return "memory dumps";
  if (phase == 'P') return "stack samples";
  return std::string("events of phase ") + phase;
}

// A piece's begins and ends, as parsed.
struct Held {
  struct Parsed {
    std::string_view object;
    size_t members;  // In `begins`.
    size_t first_arg;
    size_t arg_count;
  };

  std::vector<Half> halves;
  std::vector<Parsed> parsed;  // For each half.
  std::vector<EventMembers> begins;
  std::vector<JsonMember> args;

  // A thread keeps the memory, since mapping it anew for each piece takes as long as the parsing.
  static Held& emptied() {
    thread_local Held held;
    held.halves.clear();
    held.parsed.clear();
    held.begins.clear();
    held.args.clear();
    return held;
  }
};

class EventReader {
 public:
  EventReader(const Dialect& dialect, const Needs& needs, Batch& batch)
      : dialect_(dialect), rows_(needs, batch) {}

  Remainder read(const Piece& piece) {
    for (const std::string_view object : piece.events) {
      const ChromeEvent* event = rows_.parser.parse(object);
      rows_.offset = piece.offset_of(object);
      // TensorFlow ends its list with an empty object.
      if ((event != nullptr && read(*event, object)) || skip_spaces(object.substr(1)) == "}") continue;
      rows_.totals.damage.add(1, rows_.offset);
    }
    std::vector<KeptHalf> unpaired = add_pairs(piece);
    return {std::move(rows_.totals), std::move(unpaired)};
  }

  Totals read(std::span<const KeptPair> pairs) {
    std::string padded;
    for (const auto& [begin, end] : pairs) {
      const std::string_view end_text = end ? std::string_view(end->text) : std::string_view();
      padded.assign(begin.text).append(end_text).append(kPadding, ' ');
      const std::string_view both(padded.data(), begin.text.size() + end_text.size());
      // Both were parsed before.
      slice_ = *rows_.parser.parse(both.substr(0, begin.text.size()));
      if (!end_text.empty()) merge_args(rows_.parser.parse(both.substr(begin.text.size()))->args);
      rows_.offset = begin.offset;
      add_pair(begin.half, end ? &end->half : nullptr);
    }
    return std::move(rows_.totals);
  }

 private:
  // False if the event lacks what its phase requires.
  bool read(const ChromeEvent& event, std::string_view object) {
    const char phase = event.phase();
    if (phase == 'M') read_name(event);
    if (phase == 'M' || phase == '\0') return phase == 'M';
    const bool is_flow = phase == 's' || phase == 't' || phase == 'f';
    if (is_flow && dialect_.repeats_correlation(event)) return true;
    if (std::string_view("XBEbeSFiIRnTpCstf").find(phase) == std::string_view::npos) {
      ++rows_.totals.left_out[description_of(phase)];
      return true;
    }
    const std::optional<int64_t> time = nanoseconds(event.ts);
    if (!time) return false;
    if (event.pid.starts_with('"') || event.tid.starts_with('"')) note_text_ids(event);
    // clang-format off
    switch (phase) {
      case 'X': return read_complete(event, *time);
      case 'B': case 'E': hold(event, object, {.time = *time, .begins = phase == 'B'}); break;
      case 'b': case 'S': hold(event, object, {.time = *time, .begins = true, .async = true}); break;
      case 'e': case 'F': hold(event, object, {.time = *time, .async = true}); break;
      case 'i': case 'I': case 'R': dialect_.add_instant(rows_, event, {.start = *time}); break;
      case 'n': case 'T': case 'p': dialect_.add_as(hind::MARK, rows_, event, {.start = *time}); break;
      case 'C': read_counter(event, *time); break;
      default: read_flow(event, *time);
    }
    // clang-format on
    return true;
  }

  bool read_complete(const ChromeEvent& event, int64_t start) {
    const std::optional<int64_t> stored = nanoseconds(event.dur);
    if (!stored && !event.dur.empty()) return false;
    ++rows_.totals.complete_events;
    add_slice(event, {.start = start, .duration = !stored ? kUnfinished : *stored < 0 ? kUntimed : *stored});
    return true;
  }

  void add_slice(const ChromeEvent& event, const Event& times) {
    dialect_.add_slice(rows_, event, times);
    if (event.bind_id.empty() || dialect_.repeats_correlation(event)) return;
    // The ends of an arrow share a name, which their slices do not.
    for (const auto& [kind, flag] :
         {std::pair(hind::FLOW_END, event.flow_in), {hind::FLOW_START, event.flow_out}}) {
      Row row{
          kind, {.start = times.start, .correlation = id_number(event.bind_id)}, dialect_.track_of(event)};
      if (flag == "true") rows_.add(row, "flow");
    }
  }

  // A step is the end of an arrow too. TensorFlow writes no other end.
  void read_flow(const ChromeEvent& event, int64_t time) {
    const std::string_view id = id_of(event);
    if (id.empty()) {
      ++rows_.totals.left_out["flow events without an id"];
      return;
    }
    const Kind kind = event.phase() == 's' ? hind::FLOW_START : hind::FLOW_END;
    if (!rows_.wants(kind)) return;
    Row row{kind, {.start = time, .correlation = id_number(id)}, dialect_.track_of(event)};
    for (const JsonMember& arg : event.args) rows_.add_detail(arg);
    rows_.add(row, event);
  }

  // A counter belongs to its process, and each argument is a series.
  void read_counter(const ChromeEvent& event, int64_t time) {
    Row row{hind::SAMPLE, {.start = time}, dialect_.track_of(event)};
    row.track.tid = kMissing;
    if (event.args.empty()) ++rows_.totals.left_out["counter values that are not numbers"];
    for (const auto& [key, value] : event.args) {
      const std::optional<double> reading = number_of(value);
      if (!reading) ++rows_.totals.left_out["counter values that are not numbers"];
      if (!reading || !rows_.wants(hind::SAMPLE)) continue;
      name_ = rows_.parser.text_of(event.name);
      if (!event.id.empty()) name_.append("[").append(rows_.parser.text_of(event.id)).append("]");
      if (key != "value" && key != unquoted(event.name) && !key.empty())
        name_.append(name_.empty() ? "" : ".").append(rows_.parser.unescaped(key));
      row.event.reading = *reading;
      rows_.add(row, name_);
    }
  }

  void read_name(const ChromeEvent& event) {
    const std::optional<Place> place = named_place(event);
    const std::string name(rows_.parser.text_of(event.arg("name")));
    if (!place || name.empty() || !dialect_.is_on_host(*place, name)) return;
    add_name(rows_.facts(), *place, name);
    if (std::max(place->first, place->second) >= kFirstMadeUpPlace) rows_.totals.named.insert(*place);
  }

  void note_text_ids(const ChromeEvent& event) {
    if (event.pid == last_pid_ && event.tid == last_tid_) return;
    last_pid_ = event.pid;
    last_tid_ = event.tid;
    const int64_t pid = place_number(event.pid);
    for (const auto& [place, id] :
         {std::pair(Place{pid, kMissing}, event.pid), {{pid, place_number(event.tid)}, event.tid}}) {
      if (place_number(id) == integer(id) || rows_.totals.text_ids.contains(place)) continue;
      const std::string_view name = rows_.parser.text_of(id);
      if (dialect_.is_on_host(place, name)) rows_.totals.text_ids.emplace(place, name);
    }
  }

  void hold(const ChromeEvent& event, std::string_view object, Half half) {
    half.lane = lane_of(event, half.async);
    if (!unquoted(event.name).empty()) half.name = hash_bytes(whole(event.name));
    held_.halves.push_back(half);
    held_.parsed.push_back({object, held_.begins.size(), held_.args.size(), event.args.size()});
    if (half.begins) held_.begins.push_back(static_cast<const EventMembers&>(event));
    held_.args.insert(held_.args.end(), event.args.begin(), event.args.end());
  }

  // Returns the halves that are left.
  std::vector<KeptHalf> add_pairs(const Piece& piece) {
    const std::optional<Partners> partners =
        held_.halves.size() < kFewestToPair ? std::nullopt : pair_in_file_order(held_.halves);
    const auto args_of = [&](const Held::Parsed& it) {
      return std::span(held_.args).subspan(it.first_arg, it.arg_count);
    };
    std::vector<KeptHalf> unpaired;
    for (size_t index = 0; index < held_.halves.size(); ++index) {
      const Half& half = held_.halves[index];
      const Held::Parsed& parsed = held_.parsed[index];
      const size_t partner = partners ? (*partners)[index] : kNoHalf;
      rows_.offset = piece.offset_of(parsed.object);
      if (partner == kNoHalf) {
        unpaired.push_back(
            {half, rows_.offset, std::string(half.begins || parsed.arg_count > 0 ? parsed.object : "")});
      } else if (half.begins) {
        static_cast<EventMembers&>(slice_) = held_.begins[parsed.members];
        slice_.args.assign(args_of(parsed).begin(), args_of(parsed).end());
        merge_args(args_of(held_.parsed[partner]));
        add_pair(half, &held_.halves[partner]);
      }
    }
    return unpaired;
  }

  // The end's arguments replace those of the begin.
  void merge_args(std::span<const JsonMember> later) {
    if (later.empty()) return;
    std::vector<JsonMember>& args = slice_.args;
    args.insert(args.begin(), later.begin(), later.end());
    std::ranges::stable_sort(args, {}, &JsonMember::key);
    const auto same_key = [](const JsonMember& left, const JsonMember& right) {
      return left.key == right.key;
    };
    args.erase(std::unique(args.begin(), args.end(), same_key), args.end());
  }

  void add_pair(const Half& begin, const Half* end) {
    const Event times{.start = begin.time,
                      .duration = end == nullptr ? kUnfinished : duration_between(begin.time, end->time)};
    if (begin.async) return dialect_.add_span(rows_, slice_, times);
    add_slice(slice_, times);
  }

  const Dialect& dialect_;
  Rows rows_;
  Held& held_ = Held::emptied();
  ChromeEvent slice_;  // The begin of the pair being added.
  std::string name_;
  std::string_view last_pid_;
  std::string_view last_tid_;
};

}  // namespace

Remainder read_events(const Piece& piece, const Dialect& dialect, const Needs& needs, Batch& batch) {
  return EventReader(dialect, needs, batch).read(piece);
}

Totals read_pairs(std::span<const KeptPair> pairs, const Dialect& dialect, const Needs& needs, Batch& batch) {
  return EventReader(dialect, needs, batch).read(pairs);
}

void add_name(hind::Facts& facts, const Place& place, const std::string& name) {
  if (place.second == kMissing) {
    hind::Process& process = *facts.add_process();
    process.set_pid(place.first);
    process.set_name(name);
  } else {
    hind::Thread& thread = *facts.add_thread();
    thread.set_pid(place.first);
    thread.set_tid(place.second);
    thread.set_name(name);
  }
}

std::optional<Place> named_place(const ChromeEvent& event) {
  const Place place{place_number(event.pid), place_number(event.tid)};
  if (place.first == kMissing) return std::nullopt;
  if (unquoted(event.name) == "process_name") return Place{place.first, kMissing};
  return unquoted(event.name) == "thread_name" && place.second != kMissing ? std::optional(place)
                                                                           : std::nullopt;
}

}  // namespace hindsight::chrome_trace
