#include "collector/launcher/window.h"

#include <algorithm>

#include "formats/events.h"

namespace hindsight::launcher {
namespace {

// Events arrive within moments of their end, so only one that outlasts this many stretches is misjudged.
constexpr size_t kMostStretches = size_t{1} << 18;
constexpr size_t kMostOn = size_t{1} << 16;

struct SavedTrigger {
  Window::Trigger trigger;
  int64_t since;
};

}  // namespace

Window::Window(const WindowOptions& options) : options_(options), limited_(options.limited()) {
  if (!options.triggered()) begin_ = options.delay_ns;
}

int64_t Window::end() const { return begin_ ? end_of(*begin_, options_.duration_ns) : kForever; }

bool Window::limited_contains(int64_t time) const {
  // Without a delay, what slightly precedes the start, such as a GPU's first timestamps, is wanted too.
  if ((options_.delay_ns > 0 && time < options_.delay_ns) || time >= end()) return false;
  if (!options_.triggered()) return true;
  if (!earliest_on_) {
    earliest_on_ = kForever;
    for (const auto& [trigger, since] : on_since_) earliest_on_ = std::min(*earliest_on_, since);
  }
  const auto after = stretches_.upper_bound(time);
  return time >= *earliest_on_ || (after != stretches_.begin() && time <= std::prev(after)->second);
}

void Window::turn_on(const Trigger& trigger, int64_t time) {
  // Triggers that never go off would pile up, and one of them is enough to keep the window open.
  if (on_since_.size() == kMostOn) return;
  int64_t& since = on_since_.try_emplace(trigger, time).first->second;
  since = std::min(since, time);
  earliest_on_.reset();
  begin_ = std::max(options_.delay_ns, std::min(begin_.value_or(time), time));
}

bool Window::turn_off(const Trigger& trigger, int64_t time) {
  const auto on = on_since_.find(trigger);
  if (on == on_since_.end() || time < on->second) return false;
  add_stretch(on->second, time);
  on_since_.erase(on);
  earliest_on_.reset();
  return true;
}

void Window::end_process(int64_t pid, int64_t time) {
  std::erase_if(on_since_, [&](const auto& on) {
    if (on.first.pid == pid) add_stretch(on.second, std::max(on.second, time));
    return on.first.pid == pid;
  });
  earliest_on_.reset();
}

void Window::add_stretch(int64_t from, int64_t until) {
  for (auto after = stretches_.upper_bound(until);
       after != stretches_.begin() && std::prev(after)->second >= from; stretches_.erase(std::prev(after))) {
    from = std::min(from, std::prev(after)->first);
    until = std::max(until, std::prev(after)->second);
  }
  stretches_[from] = until;
  if (stretches_.size() > kMostStretches) stretches_.erase(stretches_.begin());
}

void Window::save(SavedState& state) const {
  state.put(options_.delay_ns);
  state.put(options_.duration_ns);
  state.put(options_.profiler_calls);
  state.put_list(options_.range);
  state.put(begin_.value_or(kMissing));
  std::vector<SavedTrigger> on;
  on.reserve(on_since_.size());
  for (const auto& [trigger, since] : on_since_) on.push_back({trigger, since});
  state.put_list(on);
  std::vector<std::array<int64_t, 2>> stretches;
  stretches.reserve(stretches_.size());
  for (const auto& [from, until] : stretches_) stretches.push_back({from, until});
  state.put_list(stretches);
}

Window Window::restore(SavedState& state) {
  Window window(
      {state.take<int64_t>(), state.take<int64_t>(), state.take<bool>(), state.take_list<std::string>()});
  if (const auto begin = state.take<int64_t>(); begin != kMissing) window.begin_ = begin;
  for (const auto& [trigger, since] : state.take_list<std::vector<SavedTrigger>>())
    window.on_since_[trigger] = since;
  for (const auto& [from, until] : state.take_list<std::vector<std::array<int64_t, 2>>>())
    window.stretches_[from] = until;
  return window;
}

}  // namespace hindsight::launcher
