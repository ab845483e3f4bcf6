#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>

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

  // Throws Error if the file is not a spool of this version.
  explicit SpoolReader(const std::string& path);

  const std::string& path() const { return file_.name(); }
  spool::Layout& layout() const { return *layout_; }

  // Visits all that was committed before the call, each lane in its order. False if there was nothing.
  bool drain(const Visit& visit);

  // Whether a process still has the spool mapped.
  bool in_use() const;

  // Empty if the place is outside the spool.
  std::string_view name_at(spool::StoredName place) const;

 private:
  struct Unmap {
    void operator()(spool::Layout* layout) const;
  };

  bool drain_chunk(size_t chunk, const Visit& visit);

  File file_;
  std::unique_ptr<spool::Layout, Unmap> layout_;
  std::array<int64_t, spool::kChunkCount> thread_of_chunk_{};
};

}  // namespace hindsight::launcher
