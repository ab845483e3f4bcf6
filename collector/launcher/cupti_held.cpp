#include "collector/launcher/cupti_held.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <bit>
#include <filesystem>
#include <map>

#include "collector/boot_id.h"
#include "collector/launcher/cupti_descriptions.h"
#include "formats/cuda_names.h"

namespace hindsight::launcher {
namespace {

using spool::GpuArea;

struct Work {
  std::string name;
  uint64_t end;
  uint32_t correlation;
  uint32_t stream;
};

template <class Record>
Work work_of(const Record& record, std::string name) {
  return {std::move(name), record.end, record.correlationId, record.streamId};
}

Work work_in(std::string_view bytes, std::string_view name) {
  switch (read_as<uint32_t>(bytes)) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return work_of(read_as<cupti::Kernel>(bytes), std::string(name.empty() ? kUnsavedName : name));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return work_of(read_as<cupti::Copy>(bytes), copy_name(transfer_of(read_as<cupti::Copy>(bytes))));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return work_of(read_as<cupti::PeerCopy>(bytes),
                     copy_name(transfer_of(read_as<cupti::PeerCopy>(bytes))));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return work_of(read_as<cupti::Memset>(bytes), "Memset");
    default:
      return work_of(read_as<cupti::Graph>(bytes), "Graph");
  }
}

}  // namespace

HeldRecords::HeldRecords(const SpoolReader& spool)
    : spool_(spool),
      path_(std::filesystem::path(spool.path())
                .replace_filename(spool::gpu_area_name(spool.layout().identity))) {}

void HeldRecords::Unmap::operator()(const GpuArea::Head* head) const {
  munmap(const_cast<GpuArea::Head*>(head), sizeof *head);
}

// After a power cycle the file's pages are of different ages, and may hold records that were
// delivered since, so an area from another boot is not read.
bool HeldRecords::open() {
  if (!head_) {
    if (spool_.layout().gpu_state < spool::GpuState::kTracing) return false;
    File file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC), path_);
    if (file.descriptor() < 0 || file.size() != sizeof(GpuArea)) return false;
    void* address = mmap(nullptr, sizeof(GpuArea::Head), PROT_READ, MAP_SHARED, file.descriptor(), 0);
    if (address == MAP_FAILED) return false;
    head_.reset(static_cast<const GpuArea::Head*>(address));
    file_ = std::move(file);
  }
  static const auto this_boot = boot_id();
  return head_->magic == GpuArea::kMagic && head_->boot_id == this_boot;
}

bool HeldRecords::has_unanswered_waits() { return open() && head_->unanswered != 0; }

void HeldRecords::read_names() {
  const size_t count = std::min<size_t>(head_->name_count, head_->names.size());
  for (; names_read_ < count; ++names_read_)
    names_[head_->names[names_read_].key] = head_->names[names_read_].place;
}

spool::StoredName HeldRecords::name_of(std::string_view record) const {
  const auto kind = read_as<uint32_t>(record);
  const size_t offset = cupti::name_offset(kind);
  if (!cupti::is_call(kind) && (offset == 0 || offset >= record.size())) return {};
  const auto found =
      names_.find(cupti::is_call(kind) ? spool::call_key(kind, read_as<cupti::Call>(record).cbid)
                                       : read_as<uint64_t>(record.substr(offset)));
  return found == names_.end() ? spool::StoredName{} : found->second;
}

// The buffers were zeroed, so the first unknown kind is the end.
void HeldRecords::for_each_in(std::string_view buffer, const Visit& visit) const {
  while (true) {
    const auto kind = read_as<uint32_t>(buffer);
    const size_t bytes = kind < GpuArea::kKindCount ? head_->record_bytes[kind].load() : 0;
    if (bytes < spool::kWordBytes || bytes > buffer.size()) return;
    visit(buffer.substr(0, bytes), name_of(buffer.substr(0, bytes)));
    buffer.remove_prefix(bytes);
  }
}

void HeldRecords::for_each(const Visit& visit) {
  if (!open()) return;
  read_names();
  std::map<std::pair<uint32_t, uint32_t>, cupti::Call> open_calls;  // By correlation and kind.
  for (const GpuArea::OpenCall& slot : head_->calls) {
    const uint64_t start = slot.start;
    if (start == 0 || !cupti::is_call(slot.kind)) continue;
    open_calls[{slot.correlation, slot.kind}] = {.kind = static_cast<CUpti_ActivityKind>(slot.kind.load()),
                                                 .cbid = slot.id,
                                                 .start = start,
                                                 .threadId = slot.tid,
                                                 .correlationId = slot.correlation};
  }
  // Reading instead of mapping keeps the buffers out of the launcher's memory.
  for (uint32_t lent = head_->lent; lent != 0; lent &= lent - 1) {
    const size_t index = std::countr_zero(lent);
    const size_t begin = std::min<size_t>(head_->forwarded[index], GpuArea::kBufferBytes);
    const std::string buffer = file_->read_at(
        offsetof(GpuArea, buffers) + index * GpuArea::kBufferBytes + begin, GpuArea::kBufferBytes - begin);
    // A running process may have reused the buffer meanwhile, and `begin` is then no record's start.
    if (head_->forwarded[index] != begin) continue;
    for_each_in(buffer, [&](std::string_view record, spool::StoredName name) {
      if (const auto call = read_as<cupti::Call>(record); cupti::is_call(read_as<uint32_t>(record))) {
        if (call.start == 0) return;
        open_calls.erase({call.correlationId, read_as<uint32_t>(record)});
      }
      visit(record, name);
    });
  }
  for (const auto& [key, call] : open_calls) {
    const std::string_view record(reinterpret_cast<const char*>(&call), sizeof call);
    visit(record, name_of(record));
  }
}

InFlight HeldRecords::in_flight() {
  InFlight result;
  std::map<std::pair<std::string, uint32_t>, InFlight::Item> groups;
  for_each([&](std::string_view record, spool::StoredName place) {
    const auto kind = read_as<uint32_t>(record);
    if (cupti::is_call(kind)) {
      const auto call = read_as<cupti::Call>(record);
      if (call.end == 0)
        result.calls.push_back(
            {std::string(api_name(spool_.name_at(place))), call.correlationId, call.threadId});
    } else if (cupti::is_gpu_work(kind)) {
      const Work work = work_in(record, spool_.name_at(place));
      if (work.end != 0) return void(++result.finished_work);
      InFlight::Item& group = groups
                                  .try_emplace({work.name, work.stream},
                                               InFlight::Item{work.name, work.correlation, work.stream, 0})
                                  .first->second;
      group.correlation = std::min(group.correlation, work.correlation);
      ++group.count;
    }
  });
  for (auto& [key, group] : groups) result.work.push_back(std::move(group));
  std::ranges::stable_sort(result.work, {}, &InFlight::Item::correlation);
  std::ranges::stable_sort(result.calls, {}, &InFlight::Item::correlation);
  return result;
}

}  // namespace hindsight::launcher
