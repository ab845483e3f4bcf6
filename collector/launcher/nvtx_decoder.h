#pragma once

#include <unordered_map>
#include <vector>

#include "collector/launcher/spool_reader.h"
#include "collector/launcher/timeline.h"

namespace hindsight::launcher {

// Pairs one process's NVTX records into ranges, spans and marks.
class NvtxDecoder {
 public:
  NvtxDecoder(Timeline& timeline, const Track& process) : timeline_(timeline), process_(process) {}

  void add(const Record& record, int64_t tid);
  void end_thread(int64_t tid);

  // Call each time that the spool has been drained to its mark.
  void end_drain();

  // The ranges and spans that have begun and not ended, oldest first. The names last until the next call
  // of another method.
  struct OpenRange {
    int64_t tid;
    int64_t start;  // On the capture's clock.
    std::string_view name;
  };
  std::vector<OpenRange> open_ranges() const;

  // Adds whatever is still open as unfinished. Only `finish` then forgets it.
  void add_open();
  void finish();

  // Reports the ends that came for ranges which had been given up on.
  void report_losses();

  void save(SavedState& state) const;
  void restore(SavedState& state);

 private:
  // An annotation that has begun. It owns its texts, because it outlives chunks and batches.
  struct Begun {
    int64_t tid = 0;
    spool::Annotation annotation;
    std::string bytes;  // The three texts, end to end.
    std::array<size_t, 3> text_bytes{};

    void assign(const Record& record, int64_t thread);
    spool::Texts texts() const;
    size_t memory() const { return sizeof(Begun) + bytes.size(); }
  };

  // Slots past `size` are kept for their memory.
  struct Stack {
    std::vector<Begun> slots;
    size_t size = 0;
    size_t memory = 0;            // An estimate for the slots, from when each was first used.
    uint64_t given_up_below = 0;  // The key above the last range that was given up on.
  };
  using Stacks = std::unordered_map<uint32_t, Stack>;  // By domain.

  template <class Visit>
  void for_each_open(Visit visit) const;
  Stack& stack_of(int64_t tid, uint64_t key);
  void abandon_from(Stack& stack, uint64_t key);
  bool is_too_much(size_t& memory, size_t added);
  void give_back(size_t& memory, size_t freed);
  void give_up_oldest(Stack& stack);
  void give_up_oldest_spans();
  void push(const Record& record, int64_t tid);
  void pop(const spool::Moment& end, int64_t tid);
  void start_span(const Record& record, int64_t tid);
  void end_span(const spool::Moment& end);

  void emit(Kind kind, const Begun& begun, std::optional<int64_t> end);
  Id track_of(int64_t tid);
  void describe(const Begun& begun, Event& event);

  Timeline& timeline_;
  Track process_;
  std::unordered_map<int64_t, Stacks> stacks_;  // By thread.
  std::unordered_map<uint64_t, Begun> open_spans_;
  size_t span_memory_ = 0;
  uint64_t spans_given_up_below_ = 0;
  int64_t lost_ends_ = 0;
  Begun mark_;

  // A span that ends on another thread can be read end first. Its start then comes in this drain
  // or the next, so ends are kept for that long.
  std::array<std::unordered_map<uint64_t, int64_t>, 2> early_ends_;

  // Records come in long runs from one thread.
  struct {
    int64_t tid = kMissing;
    uint32_t domain = 0;
    Stack* stack = nullptr;
  } last_stack_;
  struct {
    int64_t tid = kMissing;
    uint64_t generation = 0;
    Id id = 0;
  } last_track_;
};

}  // namespace hindsight::launcher
