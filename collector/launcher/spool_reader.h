#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>

#include "collector/launcher/checkpoint.h"
#include "collector/spool/layout.h"
#include "collector/spool/records.h"
#include "formats/file.h"

namespace hindsight::launcher {

// Bytes that may be fewer than a T has. The rest keeps its defaults.
template <class T>
T read_as(std::string_view bytes) {
  T value{};
  if (bytes.size() >= sizeof(T)) {
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(T));
  } else {
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
  }
  return value;
}

struct Record {
  spool::RecordType type;
  std::string_view body;
  spool::Texts texts;
};

// Removes the first record from `bytes`. Nothing if no whole record is there: the program can
// overwrite its spool like any of its memory.
inline std::optional<Record> take_record(std::string_view& bytes) {
  if (bytes.size() < sizeof(spool::Head)) return std::nullopt;
  const auto head = read_as<spool::Head>(bytes);
  if (head.record_bytes() > bytes.size()) return std::nullopt;
  const char* place = bytes.data() + sizeof head;
  const auto take = [&](size_t size) { return std::string_view((place += size) - size, size); };
  bytes.remove_prefix(head.record_bytes());
  return Record{head.type,
                take(head.body_words * spool::kWordBytes),
                {take(head.text_bytes[0]), take(head.text_bytes[1]), take(head.text_bytes[2])}};
}

// The reading side of one process's spool.
class SpoolReader {
 public:
  // Takes new records, and the thread whose they are until one of them says otherwise.
  using Visit = std::function<void(std::string_view records, int64_t& tid)>;

  // Throws Error if the file is not a spool of this version. `between_chunks` is called wherever `drain`
  // can be interrupted by `save` and `release`.
  explicit SpoolReader(const std::string& path, std::function<void()> between_chunks);

  const std::string& path() const { return file_.name(); }
  spool::Layout& layout() const { return *layout_; }

  // Limits `drain` to what is committed now, unless an earlier mark has yet to be reached.
  void mark();

  // Visits what is marked, each lane in its order, and marks first if need be. False if there was nothing.
  // A long backlog takes several calls, so that other processes get room in their spools meanwhile.
  bool drain(const Visit& visit);
  bool reached_mark() const { return marked_.empty(); }

  // From now on `drain` visits all that was committed before the call.
  void stop_taking_turns() { in_turns_ = false; }

  // Visits all that is committed, from a position of its own. That frees nothing.
  void read_ahead(const Visit& visit);

  // Chunks that have been drained to their end stay taken until `release`.
  size_t finished_chunks() const { return finished_.size(); }
  void release();

  // How many more losses of a kind there have been since the last call.
  uint64_t take_losses(spool::Loss loss);

  // When the records that were counted since the last call were dropped, as CLOCK_REALTIME.
  std::optional<std::pair<int64_t, int64_t>> take_drop_times();

  void save(SavedState& state) const;
  void restore(SavedState& state);

  // Whether a process still has the spool mapped.
  bool in_use() const;

  // Empty if the place is outside the spool.
  std::string_view name_at(spool::StoredName place) const;

 private:
  struct Unmap {
    void operator()(spool::Layout* layout) const;
  };

  // A taken chunk at one moment.
  struct Extent {
    uint64_t sequence;
    uint32_t chunk;
    uint32_t bytes;
    bool sealed;
  };

  // How far a chunk has been read. It is void once the chunk has another sequence number.
  struct Position {
    uint64_t sequence = 0;
    int64_t tid = 0;
    uint32_t bytes = 0;
    uint32_t finished = 0;
  };

  std::vector<Extent> extents() const;
  bool drain_marked(const Visit& visit, size_t most_chunks);
  void unmap_pages();
  bool advance(Position& position, const Extent& extent, const Visit& visit);

  File file_;
  std::function<void()> between_chunks_;
  std::unique_ptr<spool::Layout, Unmap> layout_;
  std::vector<Extent> marked_;  // The next is last.
  bool is_marked_ = false;
  bool in_turns_ = true;
  size_t chunks_mapped_ = 0;
  std::vector<Position> drained_;  // By chunk, as far as chunks have been used.
  std::vector<Position> read_ahead_;
  std::vector<uint32_t> finished_;
  std::array<uint64_t, spool::kLossCount> taken_losses_{};
};

}  // namespace hindsight::launcher
