#pragma once

#include <bitset>
#include <functional>
#include <initializer_list>
#include <optional>

#include "formats/batch.h"

namespace hindsight {

// The tables and columns that a sink will look at. A source may leave out the rest, and the
// names of threads that only the rest would mention.
class Needs {
 public:
  static Needs everything() {
    Needs needs;
    for (auto& fields : needs.fields_) fields.set();
    return needs;
  }

  void add(Kind kind, std::initializer_list<Field> fields) {
    for (const Field field : fields) fields_[kind].set(field);
  }
  void add(const Needs& other) {
    for (size_t kind = 0; kind < kKindCount; ++kind) fields_[kind] |= other.fields_[kind];
    if (other.pick_lines != nullptr) pick_lines = other.pick_lines;
  }

  bool has(Kind kind) const { return fields_[kind].any(); }
  bool has(Kind kind, Field field) const { return fields_[kind].test(field); }

  // Finds the places in a stretch of text that matter, as offsets in ascending order. If any sink sets it, a
  // text log gives all sinks only the lines at those places, each stretch's first and last, and those that
  // give its span of time.
  void (*pick_lines)(std::string_view text, std::vector<size_t>& offsets) = nullptr;

 private:
  std::array<std::bitset<hind::Field_ARRAYSIZE>, kKindCount> fields_;
};

// The work of making one batch. Tasks run at the same time, on any thread, each on an empty batch.
struct Task {
  uint32_t origin = 0;
  std::function<void(Batch&)> fill;
  bool ends_origin = false;  // No later task has this origin. A source need not say so.
};

// Cuts an input into tasks. It outlives them, and its own methods are called by one thread at a time.
class Source {
 public:
  virtual ~Source() = default;

  // Nothing at the end of the input. Throws Error if the input is unusable; partial loss is a Gap.
  virtual std::optional<Task> next() = 0;

  // How much of the input has been handed out, from 0 to 1.
  virtual double progress() const = 0;
};

}  // namespace hindsight
