#include "collector/launcher/nvtx_decoder.h"

#include <bit>
#include <cstdio>

#include "collector/nvtx_abi.h"

namespace hindsight::launcher {
namespace {

using spool::RecordType;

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
  if (stack.size == stack.slots.size()) stack.slots.emplace_back();
  stack.slots[stack.size++].assign(record, tid);
}

void NvtxDecoder::pop(const spool::Moment& end, int64_t tid) {
  Stack& stack = stack_of(tid, end.key);
  abandon_from(stack, end.key + 1);
  if (stack.size > 0 && stack.slots[stack.size - 1].annotation.moment.key == end.key) {
    emit(hind::RANGE, stack.slots[--stack.size], end.time);
  }
}

void NvtxDecoder::start_span(const Record& record, int64_t tid) {
  Begun begun;
  begun.assign(record, tid);
  const uint64_t id = begun.annotation.moment.key;
  for (auto& ends : early_ends_) {
    if (const auto end = ends.extract(id)) return emit(hind::SPAN, begun, end.mapped());
  }
  open_spans_.emplace(id, std::move(begun));
}

void NvtxDecoder::end_span(const spool::Moment& end) {
  if (const auto begun = open_spans_.extract(end.key)) return emit(hind::SPAN, begun.mapped(), end.time);
  early_ends_[0].emplace(end.key, end.time);
}

void NvtxDecoder::end_drain() { early_ends_ = {{{}, std::move(early_ends_[0])}}; }

void NvtxDecoder::end_thread(int64_t tid) {
  last_stack_ = {};
  if (const auto thread = stacks_.extract(tid)) {
    for (auto& [domain, stack] : thread.mapped()) abandon_from(stack, 0);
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

void NvtxDecoder::finish() {
  while (!stacks_.empty()) end_thread(stacks_.begin()->first);
  for (const auto& [id, begun] : open_spans_) emit(hind::SPAN, begun, std::nullopt);
  open_spans_.clear();
}

void NvtxDecoder::emit(Kind kind, const Begun& begun, std::optional<int64_t> end) {
  const spool::Annotation& annotation = begun.annotation;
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
