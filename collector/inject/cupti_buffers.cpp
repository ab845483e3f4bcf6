#include "collector/inject/cupti_buffers.h"

#include <bit>
#include <cstdlib>
#include <utility>

#include "collector/cupti_records.h"

namespace hindsight::inject {
namespace {

using spool::GpuArea;

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

// CUPTI may be writing the word.
template <class Word>
Word peek(const uint8_t* place) {
  return __atomic_load_n(reinterpret_cast<const Word*>(place), __ATOMIC_RELAXED);
}

}  // namespace

void CuptiBuffers::accept(CUpti_ActivityKind kind) {
  accepted_.set(kind);
  area_.head.record_bytes[kind] = cupti_.measure_record(kind);
}

// The lowest free buffer is the likeliest to be in the cache and to need no page fault.
uint8_t* CuptiBuffers::lend() {
  area_.head.unanswered = 0;
  const std::lock_guard lock(lending_mutex_);
  const size_t index = std::countr_one(in_use_);
  if (index >= GpuArea::kBufferCount) {
    auto* buffer = static_cast<uint8_t*>(std::calloc(kBufferBytes, 1));
    if (buffer != nullptr) from_heap_.insert(buffer);
    return buffer;
  }
  in_use_ |= 1U << index;
  area_.head.forwarded[index] = 0;
  area_.head.lent |= 1U << index;
  return area_.buffers[index].data();
}

bool CuptiBuffers::lent_from_heap() {
  const std::lock_guard lock(lending_mutex_);
  return !from_heap_.empty();
}

void CuptiBuffers::take_back(uint8_t* buffer, size_t valid_bytes) {
  if (buffer == nullptr) return;
  area_.head.unanswered = 0;
  const size_t index =
      (reinterpret_cast<uintptr_t>(buffer) - reinterpret_cast<uintptr_t>(&area_.buffers)) / kBufferBytes;
  if (index >= GpuArea::kBufferCount) {
    std::atomic<uint32_t> unused;
    forward_all(buffer, valid_bytes, unused);
    // A profiler inside the program may have lent this one before we took its place.
    const std::lock_guard lock(lending_mutex_);
    if (from_heap_.erase(buffer) != 0) std::free(buffer);
    return;
  }
  forward_all(buffer, valid_bytes, area_.head.forwarded[index]);
  size_t written = valid_bytes;
  {
    const std::lock_guard lock(look_mutex_);
    area_.head.lent &= ~(1U << index);
    with_work_ &= ~(1U << index);
    written = std::max(written, std::exchange(looked_at_[index], 0));
  }
  std::memset(buffer, 0, std::min(written, kBufferBytes));
  const std::lock_guard lock(lending_mutex_);
  in_use_ &= ~(1U << index);
}

// A record ends where the parser finds the next, which holds for releases that we have not seen.
void CuptiBuffers::forward_all(uint8_t* buffer, size_t valid_bytes, std::atomic<uint32_t>& forwarded) {
  if (valid_bytes == 0) return;
  CUpti_Activity* next = nullptr;
  CUptiResult result = cupti_.cuptiActivityGetNextRecord(buffer, valid_bytes, &next);
  while (result == CUPTI_SUCCESS) {
    const CUpti_Activity& record = *next;
    const size_t begin = reinterpret_cast<uint8_t*>(next) - buffer;
    result = cupti_.cuptiActivityGetNextRecord(buffer, valid_bytes, &next);
    const size_t end = result == CUPTI_SUCCESS ? reinterpret_cast<uint8_t*>(next) - buffer : valid_bytes;
    forwarded.store(end, std::memory_order_release);
    // The program may have enabled further kinds for its own use.
    if (record.kind >= accepted_.size() || !accepted_[record.kind]) continue;
    std::atomic<uint32_t>& known_bytes = area_.head.record_bytes[record.kind];
    if (known_bytes == 0 && result == CUPTI_SUCCESS) known_bytes = end - begin;
    forward(record, known_bytes != 0 ? known_bytes.load() : std::min(end - begin, spool::kLongestText));
  }
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) process_.spool.count(spool::Loss::kUnreadableBuffer);
}

void CuptiBuffers::forward(const CUpti_Activity& record, size_t bytes) {
  spool::Texts texts{std::string_view(reinterpret_cast<const char*>(&record), bytes)};
  std::optional<spool::StoredName> place;
  if (cupti::is_call(record.kind)) {
    const auto& call = as<cupti::Call>(record);
    if (call.threadId == own_tid_) return;
    const uint64_t key = spool::call_key(record.kind, call.cbid);
    place = names_.find(key);
    if (const char* name = place ? nullptr : cupti_.call_name(record.kind, call.cbid))
      place = names_.store(key, name);
  } else if (const size_t offset = cupti::name_offset(record.kind); offset != 0) {
    const auto address = peek<uint64_t>(reinterpret_cast<const uint8_t*>(&record) + offset);
    const std::string_view name = address == 0 ? "" : reinterpret_cast<const char*>(address);
    place = names_.store(address, name);
    if (!place) texts[1] = name;
  }
  process_.write(spool::RecordType::kActivity, place.value_or(spool::StoredName{}), texts);

  // A device's name is not freed: older versions share it between records.
  if (record.kind == CUPTI_ACTIVITY_KIND_OVERHEAD && bytes >= sizeof(cupti::Overhead)) {
    std::free(as<cupti::Overhead>(record).data);
  }
}

void CuptiBuffers::look() {
  const std::unique_lock lock(look_mutex_, std::try_to_lock);
  if (!lock) return;
  for (uint32_t lent = area_.head.lent; lent != 0; lent &= lent - 1) look_into(std::countr_zero(lent));
}

void CuptiBuffers::look_into(size_t index) {
  const uint8_t* buffer = area_.buffers[index].data();
  size_t& offset = looked_at_[index];
  const size_t first = offset;
  bool found_work = false;
  while (offset + sizeof(uint64_t) <= kBufferBytes) {
    const auto kind = peek<uint32_t>(buffer + offset);
    const size_t bytes = kind < GpuArea::kKindCount ? area_.head.record_bytes[kind].load() : 0;
    if (bytes == 0 || offset + bytes > kBufferBytes) break;
    found_work |= cupti::is_gpu_work(kind);
    if (const size_t name = cupti::name_offset(kind); name != 0) {
      const auto address = peek<uint64_t>(buffer + offset + name);
      // The last record may be half written, and is looked at again.
      const bool is_last = offset + bytes == kBufferBytes || peek<uint32_t>(buffer + offset + bytes) == 0;
      if (address == 0 && is_last) break;
      if (address != 0) names_.store_if_readable(address);
    }
    offset += bytes;
  }
  if (found_work) with_work_ |= 1U << index;
  if (offset != first) area_.head.unanswered = 0;
}

}  // namespace hindsight::inject
