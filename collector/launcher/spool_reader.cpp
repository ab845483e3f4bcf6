#include "collector/launcher/spool_reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <bit>
#include <vector>

#include "formats/error.h"

namespace hindsight::launcher {

SpoolReader::SpoolReader(const std::string& path) : file_(open(path.c_str(), O_RDWR | O_CLOEXEC), path) {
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

bool SpoolReader::drain(const Visit& visit) {
  // A chunk taken during the scan waits for the next one, which is sure to see its predecessor.
  const uint64_t newest = layout_->last_sequence;
  std::vector<std::pair<uint64_t, size_t>> in_order;
  for (size_t word = 0; word < layout_->taken.size(); ++word) {
    for (uint64_t bits = layout_->taken[word]; bits != 0; bits &= bits - 1) {
      const size_t chunk = word * spool::kChunksPerWord + std::countr_zero(bits);
      const uint64_t sequence = layout_->states[chunk].sequence;
      if (sequence != 0 && sequence <= newest) in_order.emplace_back(sequence, chunk);
    }
  }
  std::ranges::sort(in_order);
  bool any = false;
  for (const auto& [sequence, chunk] : in_order) any |= drain_chunk(chunk, visit);
  return any;
}

bool SpoolReader::drain_chunk(size_t chunk, const Visit& visit) {
  spool::ChunkState& state = layout_->states[chunk];
  const bool sealed = state.sealed != 0;
  const uint32_t end = std::min<uint32_t>(state.committed, spool::kChunkBytes);
  const uint32_t begin = state.consumed;
  if (begin < end) {
    visit({layout_->chunks[chunk].data() + begin, end - begin}, thread_of_chunk_[chunk]);
    state.consumed = end;
  }
  if (sealed) {
    state.sequence = 0;
    state.committed = 0;
    state.sealed = 0;
    state.consumed = 0;
    layout_->taken[chunk / spool::kChunksPerWord] &= ~(uint64_t{1} << chunk % spool::kChunksPerWord);
  }
  return begin < end;
}

bool SpoolReader::in_use() const { return flock(file_.descriptor(), LOCK_SH | LOCK_NB) != 0; }

std::string_view SpoolReader::name_at(spool::StoredName place) const {
  if (size_t{place.offset} + place.bytes > spool::kNameBytes) return {};
  return {layout_->names.data() + place.offset, place.bytes};
}

}  // namespace hindsight::launcher
