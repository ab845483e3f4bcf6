#include "collector/launcher/spool_reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <bit>
#include <utility>
#include <vector>

#include <algorithm>
#include "formats/error.h"

namespace hindsight::launcher {
namespace {

constexpr size_t kChunksInTurn = 64;

template <class T>
T& entry(std::vector<T>& list, size_t index) {
  if (index >= list.size()) list.resize(index + 1);
  return list[index];
}

}  // namespace

SpoolReader::SpoolReader(const std::string& path, std::function<void()> between_chunks)
    : file_(open(path.c_str(), O_RDWR | O_CLOEXEC), path), between_chunks_(std::move(between_chunks)) {
  if (file_.descriptor() < 0) throw Error(path, "cannot be opened: " + system_error_text() + ".");
  if (file_.size() == sizeof(spool::Layout)) {
    void* address =
        mmap(nullptr, sizeof(spool::Layout), PROT_READ | PROT_WRITE, MAP_SHARED, file_.descriptor(), 0);
    if (address == MAP_FAILED) throw Error(path, "cannot be mapped: " + system_error_text() + ".");
    layout_.reset(static_cast<spool::Layout*>(address));
  }
  if (!layout_ || layout_->identity.magic != spool::kMagic) {
    throw Error(path, "is not a spool of this version. Use the library that was built with this program.");
  }
}

void SpoolReader::Unmap::operator()(spool::Layout* layout) const { munmap(layout, sizeof(spool::Layout)); }

std::vector<SpoolReader::Extent> SpoolReader::extents() const {
  // A chunk taken during the scan waits for the next one, which is sure to see its predecessor.
  const uint64_t newest = layout_->last_sequence;
  std::vector<Extent> in_order;
  for (size_t word = 0; word < layout_->taken.size(); ++word) {
    for (uint64_t bits = layout_->taken[word]; bits != 0; bits &= bits - 1) {
      const auto chunk = static_cast<uint32_t>(word * spool::kChunksPerWord + std::countr_zero(bits));
      const spool::ChunkState& state = layout_->states[chunk];
      const uint64_t sequence = state.sequence;
      const bool sealed = state.sealed != 0;
      if (sequence == 0 || sequence > newest) continue;
      in_order.push_back({sequence, chunk, std::min<uint32_t>(state.committed, spool::kChunkBytes), sealed});
    }
  }
  std::ranges::sort(in_order, {}, &Extent::sequence);
  return in_order;
}

bool SpoolReader::advance(Position& position, const Extent& extent, const Visit& visit) {
  if (position.sequence != extent.sequence) position = {extent.sequence};
  if (position.bytes >= extent.bytes) return false;
  visit({layout_->chunks[extent.chunk].data() + position.bytes, extent.bytes - position.bytes}, position.tid);
  position.bytes = extent.bytes;
  if (++chunks_mapped_ == kChunksInTurn) unmap_pages();
  return true;
}

void SpoolReader::mark() {
  if (!marked_.empty()) return;
  // Finished chunks may be released, and taken again, before the drain.
  const std::vector<Extent> all = extents();
  marked_.assign(all.rbegin(), all.rend());
  is_marked_ = true;
  std::erase_if(marked_, [&](const Extent& extent) {
    const Position& position = entry(drained_, extent.chunk);
    return position.sequence == extent.sequence && position.finished != 0;
  });
}

bool SpoolReader::drain(const Visit& visit) {
  if (!is_marked_) mark();
  is_marked_ = false;
  const bool any = drain_marked(visit, in_turns_ ? kChunksInTurn : spool::kChunkCount);
  if (in_turns_) return any;
  mark();
  return drain_marked(visit, spool::kChunkCount) || any;
}

bool SpoolReader::drain_marked(const Visit& visit, size_t most_chunks) {
  size_t chunks = 0;
  while (!marked_.empty() && chunks < most_chunks) {
    const Extent extent = marked_.back();
    marked_.pop_back();
    const bool advanced = advance(drained_[extent.chunk], extent, visit);
    if (extent.sealed) {
      drained_[extent.chunk].finished = 1;
      finished_.push_back(extent.chunk);
    }
    if (advanced || extent.sealed) between_chunks_();
    chunks += advanced ? 1 : 0;
  }
  return chunks > 0;
}

void SpoolReader::read_ahead(const Visit& visit) {
  for (const Extent& extent : extents()) advance(entry(read_ahead_, extent.chunk), extent, visit);
}

void SpoolReader::release() {
  for (const uint32_t chunk : finished_) {
    spool::ChunkState& state = layout_->states[chunk];
    state.sequence = 0;
    state.committed = 0;
    state.sealed = 0;
    layout_->taken[chunk / spool::kChunksPerWord] &= ~(uint64_t{1} << chunk % spool::kChunksPerWord);
  }
  if (!finished_.empty()) unmap_pages();
  finished_.clear();
}

// Otherwise every spool that was ever full would count in the launcher's resident memory.
void SpoolReader::unmap_pages() {
  madvise(layout_.get(), sizeof(spool::Layout), MADV_DONTNEED);
  chunks_mapped_ = 0;
}

uint64_t SpoolReader::take_losses(spool::Loss loss) {
  const uint64_t total = layout_->losses[static_cast<size_t>(loss)];
  return total - std::exchange(taken_losses_[static_cast<size_t>(loss)], total);
}

std::optional<std::pair<int64_t, int64_t>> SpoolReader::take_drop_times() {
  const int64_t first = layout_->first_drop_ns.exchange(0);
  const int64_t last = layout_->last_drop_ns;
  if (last == 0) return std::nullopt;
  // A drop that was timed before the previous call may have been counted after it.
  return first == 0 ? std::pair(last, last) : std::pair(first, std::max(first, last));
}

void SpoolReader::save(SavedState& state) const {
  state.put_list(drained_);
  state.put(taken_losses_);
}

void SpoolReader::restore(SavedState& state) {
  read_ahead_ = drained_ = state.take_list<std::vector<Position>>();
  taken_losses_ = state.take<decltype(taken_losses_)>();
}

bool SpoolReader::in_use() const { return flock(file_.descriptor(), LOCK_SH | LOCK_NB) != 0; }

std::string_view SpoolReader::name_at(spool::StoredName place) const {
  if (size_t{place.offset} + place.bytes > spool::kNameBytes) return {};
  return {layout_->names.data() + place.offset, place.bytes};
}

}  // namespace hindsight::launcher
