#pragma once

#include <cstring>
#include <mutex>
#include <type_traits>

#include "collector/inject/spool_writer.h"

namespace hindsight::inject {

// An ordered stream of records through one chunk after another, for one writer at a time.
class Lane {
 public:
  explicit Lane(SpoolWriter& spool) : spool_(spool) {}
  Lane(const Lane&) = delete;
  ~Lane() { seal(); }

  // False if the spool had no room. The loss is then counted.
  template <class Body>
  [[gnu::always_inline]] bool write(int64_t tid, spool::RecordType type, const Body& body,
                                    const spool::Texts& texts) {
    const spool::Head head = head_for<Body>(type, {fit(texts[0]), fit(texts[1]), fit(texts[2])});
    if (tid != tid_ || used_ + head.record_bytes() > spool::kChunkBytes) [[unlikely]] {
      if (!prepare(tid, type, head.record_bytes())) return false;
    }
    append(head, body, texts);
    return true;
  }

 private:
  static constexpr int64_t kNoThread = -1;

  template <class Body>
  static spool::Head head_for(spool::RecordType type, std::array<uint16_t, 3> text_bytes) {
    static_assert(std::is_empty_v<Body> || sizeof(Body) % spool::kWordBytes == 0);
    return {type, sizeof(Body) / spool::kWordBytes, text_bytes};
  }

  uint16_t fit(std::string_view text) {
    if (text.size() <= spool::kLongestText) return text.size();
    spool_.count(spool::Loss::kTextTail);
    return spool::kLongestText;
  }

  template <class Body>
  [[gnu::always_inline]] void append(const spool::Head& head, const Body& body, const spool::Texts& texts) {
    char* place = data_ + used_;
    const auto put = [&](const void* source, size_t bytes) {
      if (bytes > 0) std::memcpy(place, source, bytes);
      place += bytes;
    };
    put(&head, sizeof head);
    put(&body, head.body_words * spool::kWordBytes);
    put(texts[0].data(), head.text_bytes[0]);
    put(texts[1].data(), head.text_bytes[1]);
    put(texts[2].data(), head.text_bytes[2]);
    used_ += head.record_bytes();
    state_->committed.store(used_, std::memory_order_release);
  }

  // Makes room for a record and says whose it is.
  bool prepare(int64_t tid, spool::RecordType type, size_t record_bytes);
  void seal();

  SpoolWriter& spool_;
  spool::ChunkState* state_ = nullptr;
  char* data_ = nullptr;
  size_t used_ = 0;
  int64_t tid_ = kNoThread;
};

// A lane that threads take turns on.
class SharedLane {
 public:
  explicit SharedLane(SpoolWriter& spool) : lane_(spool) {}

  template <class Body>
  [[gnu::noinline]] bool write(int64_t tid, spool::RecordType type, const Body& body,
                               const spool::Texts& texts) {
    const std::lock_guard lock(mutex_);
    return lane_.write(tid, type, body, texts);
  }

 private:
  std::mutex mutex_;
  Lane lane_;
};

}  // namespace hindsight::inject
