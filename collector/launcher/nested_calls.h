#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "collector/launcher/checkpoint.h"

namespace hindsight::launcher {

// CUPTI reports the driver calls that a runtime call makes under the runtime call's correlation id,
// in any order. This holds driver calls back until it is clear that they are not such duplicates.
// Call has `start`, `correlation` and `tid`.
template <class Call>
class NestedCallFilter {
 public:
  explicit NestedCallFilter(std::function<void(const Call&)> emit) : emit_(std::move(emit)) {}

  void saw_runtime_call(const Call& call) {
    if (runtime_ids_.empty()) runtime_ids_.resize(kRememberedIds);
    runtime_ids_[call.correlation % kRememberedIds] = call.correlation;
    note_progress(call);
  }

  void hold_driver_call(const Call& call) {
    note_progress(call);
    if (!is_nested(call)) held_.push_back(call);
    if (held_.size() - aged_ < kLargestRound) return;
    // Most are usually known duplicates by now, which must not cut the others' wait short.
    held_.erase(
        std::remove_if(held_.begin() + aged_, held_.end(), [&](const Call& it) { return is_nested(it); }),
        held_.end());
    if (held_.size() - aged_ >= kLargestRound / 2) next_round();
  }

  // Releases the calls that have waited a whole round and whose thread has since made another call.
  void next_round() {
    // So many threads are mostly ones that have ended, and will make no other call.
    const bool crowded = latest_.size() > kMostThreads;
    size_t kept = 0;
    for (size_t index = 0; index < held_.size(); ++index) {
      const Call& call = held_[index];
      if (is_nested(call)) continue;
      const bool may_be_inside_call = !crowded && latest_[call.tid].correlation == call.correlation;
      index >= aged_ || may_be_inside_call ? void(held_[kept++] = call) : emit_(call);
    }
    held_.resize(aged_ = kept);
    if (!crowded) return;
    latest_.clear();
    for (const Call& call : held_) note_progress(call);
  }

  void finish() {
    for (const Call& call : held_) {
      if (!is_nested(call)) emit_(call);
    }
    held_.clear();
  }

  // Emits, and keeps, each thread's last call if it has been held for a round.
  void emit_overdue() const {
    for (size_t index = 0; index < aged_; ++index) {
      const Call& call = held_[index];
      if (!is_nested(call) && latest_.at(call.tid).correlation == call.correlation) emit_(call);
    }
  }

  // Of the runtime calls, only each thread's last can have driver calls that are still to come.
  void save(SavedState& state) const {
    std::vector<Call> calls;
    for (const auto& [tid, call] : latest_) {
      if (is_nested(call)) calls.push_back(call);
    }
    state.put_list(calls);
    calls.clear();
    std::ranges::copy_if(held_, std::back_inserter(calls),
                         [&](const Call& call) { return !is_nested(call); });
    state.put_list(calls);
  }

  void restore(SavedState& state) {
    for (const Call& call : state.take_list<std::vector<Call>>()) saw_runtime_call(call);
    held_ = state.take_list<std::vector<Call>>();
    for (const Call& call : held_) note_progress(call);
  }

 private:
  static constexpr size_t kRememberedIds = size_t{1} << 19;
  static constexpr size_t kMostThreads = 4096;
  static constexpr size_t kLargestRound = size_t{1} << 16;

  bool is_nested(const Call& call) const {
    return call.correlation != 0 && !runtime_ids_.empty() &&
           runtime_ids_[call.correlation % kRememberedIds] == call.correlation;
  }

  void note_progress(const Call& call) {
    Call& latest = latest_[call.tid];
    if (call.start >= latest.start) latest = call;
  }

  std::function<void(const Call&)> emit_;
  std::vector<uint32_t> runtime_ids_;
  tsl::robin_map<uint32_t, Call> latest_;  // By thread.
  std::vector<Call> held_;
  size_t aged_ = 0;  // How many of the held calls were there when the round began.
};

}  // namespace hindsight::launcher
