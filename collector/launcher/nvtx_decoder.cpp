#include "collector/launcher/nvtx_decoder.h"

#include <bit>
#include <cstdio>

#include <algorithm>
#include <utility>
#include "collector/nvtx_abi.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

using spool::RecordType;

// A program may begin ranges for ever without ending them. When the open ones of all processes take too much
// memory, a thread's stack or a process's spans that are many have their older half written as unfinished.
constexpr size_t kMostOpenBytes = size_t{4} << 20;
constexpr size_t kFewOpenBytes = size_t{64} << 10;

double payload_of(const spool::Annotation& annotation) {
  const auto low = static_cast<uint32_t>(annotation.payload);
  switch (annotation.payload_type) {
    case nvtx::kUint64:
      return static_cast<double>(annotation.payload);
    case nvtx::kInt64:
      return static_cast<double>(static_cast<int64_t>(annotation.payload));
    case nvtx::kDouble:
      return std::bit_cast<double>(annotation.payload);
    case nvtx::kUint32:
      return low;
    case nvtx::kInt32:
      return static_cast<int32_t>(low);
    case nvtx::kFloat:
      return std::bit_cast<float>(low);
    default:
      return kDefault<double>;
  }
}

// The digits of an integer payload that a double would round. Otherwise empty.
std::string exact_payload(const spool::Annotation& annotation) {
  if (!(std::abs(payload_of(annotation)) >= 0x1p53)) return {};
  if (annotation.payload_type == nvtx::kUint64) return std::to_string(annotation.payload);
  return annotation.payload_type == nvtx::kInt64 ? std::to_string(static_cast<int64_t>(annotation.payload))
                                                 : "";
}

}  // namespace

void NvtxDecoder::Begun::assign(const Record& record, int64_t thread) {
  const auto& [message, domain, category] = record.texts;
  tid = thread;
  annotation = read_as<spool::Annotation>(record.body);
  text_bytes = {message.size(), domain.size(), category.size()};
  bytes.assign(message.data(), message.size() + domain.size() + category.size());
}

spool::Texts NvtxDecoder::Begun::texts() const {
  const std::string_view all = bytes;
  return {all.substr(0, text_bytes[0]), all.substr(text_bytes[0], text_bytes[1]),
          all.substr(text_bytes[0] + text_bytes[1])};
}

void NvtxDecoder::add(const Record& record, int64_t tid) {
  switch (record.type) {
    case RecordType::kPush:
      return push(record, tid);
    case RecordType::kPop:
      return pop(read_as<spool::Moment>(record.body), tid);
    case RecordType::kSpanStart:
      return start_span(record, tid);
    case RecordType::kSpanEnd:
      return end_span(read_as<spool::Moment>(record.body));
    default:
      mark_.assign(record, tid);
      emit(hind::MARK, mark_, mark_.annotation.moment.time);
  }
}

NvtxDecoder::Stack& NvtxDecoder::stack_of(int64_t tid, uint64_t key) {
  const uint32_t domain = spool::domain_of(key);
  if (last_stack_.stack == nullptr || last_stack_.tid != tid || last_stack_.domain != domain) {
    last_stack_ = {tid, domain, &stacks_[tid][domain]};
  }
  return *last_stack_.stack;
}

// Ranges at this depth or deeper will not be seen to end.
void NvtxDecoder::abandon_from(Stack& stack, uint64_t key) {
  while (stack.size > 0 && stack.slots[stack.size - 1].annotation.moment.key >= key) {
    emit(hind::RANGE, stack.slots[--stack.size], std::nullopt);
  }
}

void NvtxDecoder::push(const Record& record, int64_t tid) {
  const uint64_t key = read_as<spool::Moment>(record.body).key;
  Stack& stack = stack_of(tid, key);
  abandon_from(stack, key);
  if (stack.size < stack.slots.size()) return stack.slots[stack.size++].assign(record, tid);
  stack.slots.emplace_back().assign(record, tid);
  if (is_too_much(stack.memory, stack.slots[stack.size++].memory())) give_up_oldest(stack);
}

bool NvtxDecoder::is_too_much(size_t& memory, size_t added) {
  memory += added;
  timeline_.open_range_bytes += added;
  return timeline_.open_range_bytes > kMostOpenBytes && memory > kFewOpenBytes;
}

void NvtxDecoder::give_back(size_t& memory, size_t freed) {
  memory -= freed;
  timeline_.open_range_bytes -= freed;
}

void NvtxDecoder::give_up_oldest(Stack& stack) {
  const size_t count = stack.size / 2;
  for (size_t depth = 0; depth < count; ++depth) emit(hind::RANGE, stack.slots[depth], std::nullopt);
  stack.slots.erase(stack.slots.begin(), stack.slots.begin() + count);
  stack.size -= count;
  stack.given_up_below = stack.slots.front().annotation.moment.key;
  stack.slots.shrink_to_fit();
  give_back(stack.memory, stack.memory / 2);
}

void NvtxDecoder::give_up_oldest_spans() {
  std::vector<uint64_t> ids;
  ids.reserve(open_spans_.size());
  for (const auto& [id, begun] : open_spans_) ids.push_back(id);
  std::ranges::sort(ids);
  ids.resize((ids.size() + 1) / 2);
  for (const uint64_t id : ids) {
    const auto begun = open_spans_.extract(id);
    give_back(span_memory_, begun.mapped().memory());
    emit(hind::SPAN, begun.mapped(), std::nullopt);
  }
  spans_given_up_below_ = ids.back() + 1;
}

void NvtxDecoder::pop(const spool::Moment& end, int64_t tid) {
  Stack& stack = stack_of(tid, end.key);
  abandon_from(stack, end.key + 1);
  if (stack.size > 0 && stack.slots[stack.size - 1].annotation.moment.key == end.key) {
    emit(hind::RANGE, stack.slots[--stack.size], end.time);
  } else if (end.key < stack.given_up_below) {
    ++lost_ends_;
  }
}

void NvtxDecoder::start_span(const Record& record, int64_t tid) {
  Begun begun;
  begun.assign(record, tid);
  const uint64_t id = begun.annotation.moment.key;
  for (auto& ends : early_ends_) {
    if (const auto end = ends.extract(id)) return emit(hind::SPAN, begun, end.mapped());
  }
  const auto [added, is_new] = open_spans_.emplace(id, std::move(begun));
  if (is_new && is_too_much(span_memory_, added->second.memory())) give_up_oldest_spans();
}

void NvtxDecoder::end_span(const spool::Moment& end) {
  if (const auto begun = open_spans_.extract(end.key)) {
    give_back(span_memory_, begun.mapped().memory());
    emit(hind::SPAN, begun.mapped(), end.time);
  } else if (end.key < spans_given_up_below_) {
    ++lost_ends_;
  } else {
    early_ends_[0].emplace(end.key, end.time);
  }
}

void NvtxDecoder::end_drain() { early_ends_ = {{{}, std::move(early_ends_[0])}}; }

void NvtxDecoder::end_thread(int64_t tid) {
  last_stack_ = {};
  if (const auto thread = stacks_.extract(tid)) {
    for (auto& [domain, stack] : thread.mapped()) {
      abandon_from(stack, 0);
      give_back(stack.memory, stack.memory);
    }
  }
}

template <class Visit>
void NvtxDecoder::for_each_open(Visit visit) const {
  for (const auto& [tid, stacks] : stacks_) {
    for (const auto& [domain, stack] : stacks) {
      for (size_t depth = 0; depth < stack.size; ++depth) visit(hind::RANGE, stack.slots[depth]);
    }
  }
  for (const auto& [id, begun] : open_spans_) visit(hind::SPAN, begun);
}

std::vector<NvtxDecoder::OpenRange> NvtxDecoder::open_ranges() const {
  std::vector<OpenRange> open;
  for_each_open([&](Kind, const Begun& begun) {
    open.push_back({begun.tid, timeline_.since_zero(begun.annotation.moment.time), begun.texts()[0]});
  });
  std::ranges::stable_sort(open, {}, &OpenRange::start);
  return open;
}

void NvtxDecoder::add_open() {
  for_each_open([&](Kind kind, const Begun& begun) { emit(kind, begun, std::nullopt); });
}

void NvtxDecoder::finish() {
  while (!stacks_.empty()) end_thread(stacks_.begin()->first);
  add_open();
  open_spans_.clear();
  give_back(span_memory_, span_memory_);
}

void NvtxDecoder::report_losses() {
  if (lost_ends_ == 0) return;
  add_gap(timeline_.batch.facts, hind::Gap::DROPPED,
          "Too many ranges were open at once, so the oldest appear unfinished although they ended.",
          std::exchange(lost_ends_, 0))
      .set_pid(process_.pid);
}

void NvtxDecoder::save(SavedState& state) const {
  for_each_open([&](Kind kind, const Begun& begun) {
    state.put(kind);
    state.put(begun.tid);
    state.put(begun.annotation);
    for (const std::string_view text : begun.texts()) state.put_list(text);
  });
  state.put(hind::OTHER);
  std::vector<spool::Moment> ends;
  for (const auto& round : early_ends_) {
    for (const auto& [id, time] : round) ends.push_back({time, id});
  }
  state.put_list(ends);
  state.put(spans_given_up_below_);
  state.put(lost_ends_);
}

void NvtxDecoder::restore(SavedState& state) {
  for (Kind kind = state.take<Kind>(); kind != hind::OTHER; kind = state.take<Kind>()) {
    const auto tid = state.take<int64_t>();
    const auto annotation = state.take<spool::Annotation>();
    const auto message = state.take_list<std::string>();
    const auto domain = state.take_list<std::string>();
    const auto category = state.take_list<std::string>();
    // A record's texts lie end to end.
    Begun begun{tid, annotation, message, {message.size(), domain.size(), category.size()}};
    begun.bytes.append(domain).append(category);
    add({kind == hind::RANGE ? RecordType::kPush : RecordType::kSpanStart,
         {reinterpret_cast<const char*>(&annotation), sizeof annotation},
         begun.texts()},
        tid);
  }
  for (const spool::Moment& end : state.take_list<std::vector<spool::Moment>>()) end_span(end);
  spans_given_up_below_ = state.take<uint64_t>();
  lost_ends_ = state.take<int64_t>();
}

void NvtxDecoder::emit(Kind kind, const Begun& begun, std::optional<int64_t> end) {
  const spool::Annotation& annotation = begun.annotation;
  // Checked here, because a name is stored even if its event is not.
  if (!timeline_.window.contains(timeline_.since_zero(annotation.moment.time))) return;
  const spool::Texts texts = begun.texts();
  Event event{.start = timeline_.since_zero(annotation.moment.time),
              .duration = end ? duration_between(annotation.moment.time, *end) : kUnfinished,
              .track = track_of(begun.tid),
              .name = timeline_.batch.definitions.text.intern(texts[0])};
  if (!texts[1].empty() || annotation.category != 0 || annotation.color >= 0 ||
      annotation.payload_type != 0) {
    describe(begun, event);
  }
  timeline_.add(kind, event);
}

Id NvtxDecoder::track_of(int64_t tid) {
  if (last_track_.tid != tid || last_track_.generation != timeline_.generation) {
    Track track = process_;
    track.tid = tid;
    last_track_ = {tid, timeline_.generation, timeline_.batch.definitions.tracks.intern(track)};
  }
  return last_track_.id;
}

void NvtxDecoder::describe(const Begun& begun, Event& event) {
  const spool::Annotation& annotation = begun.annotation;
  const auto [message, domain, category] = begun.texts();
  Definitions& definitions = timeline_.batch.definitions;
  std::array<Attribute, 4> attributes;
  size_t count = 0;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) attributes[count++] = {definitions.text.intern(key), definitions.text.intern(value)};
  };
  add("domain", domain);
  if (annotation.category != 0)
    add("category", category.empty() ? std::to_string(annotation.category) : category);
  if (annotation.color >= 0) {
    std::array<char, sizeof "#aarrggbb"> color;
    std::snprintf(color.data(), color.size(), "#%08x", static_cast<uint32_t>(annotation.color));
    add("color", color.data());
  }
  add("payload", exact_payload(annotation));
  event.attributes = definitions.attributes.intern({attributes.data(), count});
  event.reading = payload_of(annotation);
}

}  // namespace hindsight::launcher
