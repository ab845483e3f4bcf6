#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "collector/launcher/checkpoint.h"

namespace hindsight::launcher {

inline constexpr int64_t kForever = std::numeric_limits<int64_t>::max();

// Which part of a run the user wants.
struct WindowOptions {
  int64_t delay_ns = 0;
  int64_t duration_ns = kForever;
  bool profiler_calls = false;
  std::string range;

  bool triggered() const { return profiler_calls || !range.empty(); }
  bool limited() const { return triggered() || delay_ns > 0 || duration_ns != kForever; }
};

// The times, on the capture's clock, at which an event must start to be kept: after the delay, within the
// duration, and while some trigger is on. Being told of a trigger twice changes nothing.
class Window {
 public:
  struct Trigger {
    int64_t pid;
    int64_t scope;  // A thread, or a negative number for what belongs to no thread.
    uint64_t key;

    bool operator<(const Trigger& other) const {
      return std::tie(pid, scope, key) < std::tie(other.pid, other.scope, other.key);
    }
  };

  explicit Window(const WindowOptions& options = {});

  const WindowOptions& options() const { return options_; }
  bool contains(int64_t time) const { return !limited_ || limited_contains(time); }

  // Nothing until a trigger has fired.
  std::optional<int64_t> begin() const { return begin_; }
  int64_t end() const;

  void turn_on(const Trigger& trigger, int64_t time);
  bool turn_off(const Trigger& trigger, int64_t time);  // False if it was not on.
  void end_process(int64_t pid, int64_t time);

  void save(SavedState& state) const;
  static Window restore(SavedState& state);

 private:
  bool limited_contains(int64_t time) const;
  void add_stretch(int64_t from, int64_t until);

  WindowOptions options_;
  bool limited_;
  std::optional<int64_t> begin_;
  std::map<Trigger, int64_t> on_since_;
  mutable std::optional<int64_t> earliest_on_;  // Of `on_since_`, worked out when needed.
  std::map<int64_t, int64_t> stretches_;        // The ends of past stretches, by start. None overlap.
};

}  // namespace hindsight::launcher
