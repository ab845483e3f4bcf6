#include "collector/inject/cupti_buffers.h"

#include <cstdlib>

#include "collector/cupti_records.h"

namespace hindsight::inject {
namespace {

constexpr size_t kMostSpareBuffers = 16;

// Other names travel in their records once the space for names runs out. These never have to.
constexpr size_t kBytesForCallNames = size_t{256} << 10;

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

bool is_call(const CUpti_Activity& record) {
  return record.kind == CUPTI_ACTIVITY_KIND_RUNTIME || record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
}

}  // namespace

void CuptiBuffers::accept(CUpti_ActivityKind kind) {
  record_bytes_.resize(std::max<size_t>(record_bytes_.size(), kind + 1));
  record_bytes_[kind] = cupti_.measure_record(kind);
}

uint8_t* CuptiBuffers::lend() {
  const std::lock_guard lock(spare_mutex_);
  if (spare_.empty()) return static_cast<uint8_t*>(std::calloc(kBufferBytes, 1));
  uint8_t* buffer = spare_.back();
  spare_.pop_back();
  return buffer;
}

void CuptiBuffers::take_back(uint8_t* buffer, size_t valid_bytes) {
  if (buffer == nullptr) return;
  CUpti_Activity* record = nullptr;
  CUptiResult result = valid_bytes == 0 ? CUPTI_ERROR_MAX_LIMIT_REACHED : CUPTI_SUCCESS;
  while (result == CUPTI_SUCCESS) {
    result = cupti_.cuptiActivityGetNextRecord(buffer, valid_bytes, &record);
    if (result == CUPTI_SUCCESS) forward(*record);
  }
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) process_.spool.count(spool::Loss::kUnreadableBuffer);

  std::memset(buffer, 0, valid_bytes);
  const std::lock_guard lock(spare_mutex_);
  spare_.size() < kMostSpareBuffers ? spare_.push_back(buffer) : std::free(buffer);
}

void CuptiBuffers::forward(const CUpti_Activity& record) {
  // The program may have enabled further kinds for its own use.
  const size_t bytes = record.kind < record_bytes_.size() ? record_bytes_[record.kind] : 0;
  if (bytes == 0 || (is_call(record) && as<cupti::Call>(record).threadId == own_tid_)) return;

  spool::Texts texts{std::string_view(reinterpret_cast<const char*>(&record), bytes)};
  const char* name = name_of(record);
  const std::optional<spool::StoredName> place =
      name == nullptr ? spool::StoredName{} : stored(name, is_call(record) ? 0 : kBytesForCallNames);
  if (!place) texts[1] = name;
  process_.write(spool::RecordType::kActivity, place.value_or(spool::StoredName{}), texts);

  // A device's name is not freed: older versions share it between records.
  if (record.kind == CUPTI_ACTIVITY_KIND_OVERHEAD && bytes >= sizeof(cupti::Overhead)) {
    std::free(as<cupti::Overhead>(record).data);
  }
}

const char* CuptiBuffers::name_of(const CUpti_Activity& record) const {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return as<cupti::Kernel>(record).name;
  if (record.kind == CUPTI_ACTIVITY_KIND_DEVICE) return as<cupti::Device>(record).name;
  if (!is_call(record)) return nullptr;
  const auto domain =
      record.kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
  const char* name = nullptr;
  return cupti_.cuptiGetCallbackName(domain, as<cupti::Call>(record).cbid, &name) == CUPTI_SUCCESS ? name
                                                                                                   : nullptr;
}

// The text is compared too, in case an unloaded module's name gave its address to another.
std::optional<spool::StoredName> CuptiBuffers::stored(const char* name, size_t spare) {
  const std::string_view text = name;
  const std::lock_guard lock(names_mutex_);
  if (const auto known = names_.find(name); known != names_.end()) {
    const auto [offset, bytes] = known->second;
    if (std::string_view(process_.spool.layout().names.data() + offset, bytes) == text) return known->second;
  }
  const std::optional<spool::StoredName> place = process_.spool.store_name(text, spare);
  if (place) names_[name] = *place;
  return place;
}

}  // namespace hindsight::inject
