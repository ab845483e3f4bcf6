#pragma once

// Events as columns. capture.proto documents each kind and field.

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "formats/definitions.h"

namespace hindsight {

using Kind = hind::Kind;
using Field = hind::Field;

inline constexpr int64_t kUnfinished = -1;  // The event began and was not seen to end.
inline constexpr int64_t kUntimed = -2;     // The event has no usable times; its start is approximate.

// The duration of an event that a source describes by its two ends.
inline int64_t duration_between(int64_t start, int64_t end) {
  int64_t duration = 0;
  return __builtin_sub_overflow(end, start, &duration) || duration < 0 ? kUntimed : duration;
}

// The last moment at which an event is known to have been running.
inline int64_t end_of(int64_t start, int64_t duration) {
  int64_t end = start;
  if (duration > 0 && __builtin_add_overflow(start, duration, &end))
    return std::numeric_limits<int64_t>::max();
  return end;
}

template <class T>
inline constexpr T kDefault = kMissing;
template <>
inline constexpr Id kDefault<Id> = 0;
template <>
inline constexpr double kDefault<double> = std::numeric_limits<double>::quiet_NaN();

// Rows past the stored values hold the default, so an unused or unread column costs nothing.
template <class T>
struct Column {
  using Value = T;
  std::vector<T> stored;

  T operator[](size_t row) const { return row < stored.size() ? stored[row] : kDefault<T>; }

  // `row` must be past every row that was set before.
  void set(size_t row, T value) {
    if (is_default(value)) return;
    if (stored.size() < row) stored.resize(row, kDefault<T>);
    stored.push_back(value);
  }

  static bool is_default(T value) {
    if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
    return value == kDefault<T>;
  }
};

// One row on its way into a table.
struct Event {
  int64_t start = 0;
  int64_t duration = 0;
  Id track = 0;
  Id name = 0;
  Id launch = 0;
  Id transfer = 0;
  Id attributes = 0;
  int64_t correlation = kMissing;
  int64_t operation = kMissing;
  int64_t bytes = kMissing;
  int64_t status = kMissing;
  int64_t graph_id = kMissing;
  int64_t graph_node = kMissing;
  int64_t object = kMissing;
  double reading = kDefault<double>;
};

// The events of one kind in a batch, in no particular order.
struct Events {
  size_t rows = 0;
  Column<int64_t> start;
  Column<int64_t> duration;
  Column<Id> track;
  Column<Id> name;
  Column<Id> launch;
  Column<Id> transfer;
  Column<Id> attributes;
  Column<int64_t> correlation;
  Column<int64_t> operation;
  Column<int64_t> bytes;
  Column<int64_t> status;
  Column<int64_t> graph_id;
  Column<int64_t> graph_node;
  Column<int64_t> object;
  Column<double> reading;

  void append(const Event& event);
  Event operator[](size_t row) const;
  void clear();
};

// Calls visit(field, &Events::column, &Event::cell) for every column.
template <class Visit>
void for_each_column(Visit&& visit) {
  visit(hind::START, &Events::start, &Event::start);
  visit(hind::DURATION, &Events::duration, &Event::duration);
  visit(hind::TRACK, &Events::track, &Event::track);
  visit(hind::NAME, &Events::name, &Event::name);
  visit(hind::LAUNCH, &Events::launch, &Event::launch);
  visit(hind::TRANSFER, &Events::transfer, &Event::transfer);
  visit(hind::ATTRIBUTES, &Events::attributes, &Event::attributes);
  visit(hind::CORRELATION, &Events::correlation, &Event::correlation);
  visit(hind::OPERATION, &Events::operation, &Event::operation);
  visit(hind::BYTES, &Events::bytes, &Event::bytes);
  visit(hind::STATUS, &Events::status, &Event::status);
  visit(hind::GRAPH_ID, &Events::graph_id, &Event::graph_id);
  visit(hind::GRAPH_NODE, &Events::graph_node, &Event::graph_node);
  visit(hind::OBJECT, &Events::object, &Event::object);
  visit(hind::READING, &Events::reading, &Event::reading);
}

inline void Events::append(const Event& event) {
  for_each_column([&](Field, auto column, auto cell) { (this->*column).set(rows, event.*cell); });
  ++rows;
}

inline Event Events::operator[](size_t row) const {
  Event event;
  for_each_column([&](Field, auto column, auto cell) { event.*cell = (this->*column)[row]; });
  return event;
}

inline void Events::clear() {
  for_each_column([&](Field, auto column, auto) { (this->*column).stored.clear(); });
  rows = 0;
}

}  // namespace hindsight
