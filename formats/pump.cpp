#include "formats/pump.h"

#include <malloc.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace hindsight {
namespace {

// Bounds memory on machines with very many cores.
constexpr int kMostBatchesInFlight = 32;

// Sinks need the most memory when a long origin ends. After a short one, the next would only map it again.
constexpr size_t kBatchesOfALongOrigin = 16;

struct Slot {
  Task task;
  Batch batch;
  std::vector<Sink::Commit> commits;
};

// The most recently used slot is reused first, since its memory is mapped and in the cache.
class Slots {
 public:
  Slot* take() {
    const std::scoped_lock lock(mutex_);
    if (free_.empty()) return all_.emplace_back(std::make_unique<Slot>()).get();
    Slot* slot = free_.back();
    free_.pop_back();
    return slot;
  }

  void give_back(Slot* slot) {
    slot->commits.clear();
    const std::scoped_lock lock(mutex_);
    free_.push_back(slot);
  }

  void free_idle_memory() {
    const std::scoped_lock lock(mutex_);
    for (Slot* slot : free_) slot->batch = {};
    malloc_trim(0);
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> all_;
  std::vector<Slot*> free_;
};

}  // namespace

Needs needs_of(std::span<Sink* const> sinks) {
  Needs needs;
  for (const Sink* sink : sinks) needs.add(sink->needs());
  return needs;
}

void pump(Source& source, std::span<Sink* const> sinks, const Progress& progress) {
  Slots slots;
  const auto cut = [&](tbb::flow_control& control) -> Slot* {
    std::optional<Task> task = source.next();
    if (!task) {
      control.stop();
      return nullptr;
    }
    if (progress) progress(source.progress());
    Slot* slot = slots.take();
    slot->task = std::move(*task);
    return slot;
  };
  const auto fill_and_consume = [&](Slot* slot) {
    slot->batch.clear();
    slot->batch.origin = slot->task.origin;
    std::exchange(slot->task.fill, nullptr)(slot->batch);
    // A slot would otherwise come to hold a full table of every kind.
    for (Events& table : slot->batch.tables) {
      if (table.rows == 0 && table.start.stored.capacity() > 0) table = {};
    }
    for (Sink* sink : sinks) slot->commits.push_back(sink->consume(slot->batch));
    return slot;
  };
  std::map<uint32_t, size_t> batches_of_open_origin;
  const auto end_origin = [&](uint32_t origin) {
    if (batches_of_open_origin.extract(origin).mapped() >= kBatchesOfALongOrigin) slots.free_idle_memory();
    for (Sink* sink : sinks) sink->end_origin(origin);
  };
  const auto commit = [&](Slot* slot) {
    for (const Sink::Commit& step : slot->commits) {
      if (step) step();
    }
    const Task task = std::move(slot->task);
    slots.give_back(slot);
    ++batches_of_open_origin[task.origin];
    if (task.ends_origin) end_origin(task.origin);
  };
  tbb::parallel_pipeline(std::min(2 * tbb::this_task_arena::max_concurrency(), kMostBatchesInFlight),
                         tbb::make_filter<void, Slot*>(tbb::filter_mode::serial_in_order, cut) &
                             tbb::make_filter<Slot*, Slot*>(tbb::filter_mode::parallel, fill_and_consume) &
                             tbb::make_filter<Slot*, void>(tbb::filter_mode::serial_in_order, commit));
  while (!batches_of_open_origin.empty()) end_origin(batches_of_open_origin.begin()->first);
}

}  // namespace hindsight
