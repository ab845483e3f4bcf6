#pragma once

#include <tsl/robin_set.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "formats/hash.h"

namespace hindsight {

// An index into a pool. 0 is always the empty entry.
using Id = uint32_t;

// Interned byte strings, stored end to end. Views stay valid only until the pool next changes.
class TextPool {
 public:
  Id intern(std::string_view text) { return intern(text, hash_bytes(text)); }

  // For callers that hashed `text` with hash_bytes beforehand, such as outside a lock.
  Id intern(std::string_view text, uint64_t hash) {
    if (text.empty()) return 0;
    if (indexed_ < size()) index_appended();
    const auto found = index_.find(Probe{this, text}, static_cast<uint32_t>(hash));
    if (found != index_.end()) return found->id;
    const Id id = append(text);
    index_.insert({id, static_cast<uint32_t>(hash)});
    ++indexed_;
    return id;
  }

  // Adds an entry known to be new. It is not hashed unless `intern` is called later.
  Id append(std::string_view text) {
    bytes_.append(text);
    bounds_.push_back(bytes_.size());
    return static_cast<Id>(size() - 1);
  }

  std::string_view operator[](Id id) const {
    return {bytes_.data() + bounds_[id], bounds_[id + 1] - bounds_[id]};
  }
  size_t size() const { return bounds_.size() - 1; }
  size_t total_bytes() const { return bytes_.size(); }

  void clear() {
    bytes_.clear();
    bounds_.resize(2);
    if (!index_.empty()) index_.clear();
    indexed_ = 1;
  }

 private:
  struct Slot {
    Id id;
    uint32_t hash;
  };
  struct Probe {
    const TextPool* pool;
    std::string_view text;
  };
  struct Hash {
    size_t operator()(const Slot& slot) const { return slot.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const Slot& left, const Slot& right) const { return left.id == right.id; }
    bool operator()(const Slot& slot, const Probe& probe) const {
      return (*probe.pool)[slot.id] == probe.text;
    }
  };

  void index_appended() {
    for (; indexed_ < size(); ++indexed_) {
      const auto id = static_cast<Id>(indexed_);
      index_.insert({id, static_cast<uint32_t>(hash_bytes((*this)[id]))});
    }
  }

  std::string bytes_;
  std::vector<size_t> bounds_{0, 0};
  tsl::robin_set<Slot, Hash, Equal, std::allocator<Slot>, true> index_;
  size_t indexed_ = 1;
};

// Interned plain structs. Entry 0 is `T{}`.
template <class T>
class Pool {
  static_assert(std::has_unique_object_representations_v<T>, "equal values must have equal bytes");

 public:
  Id intern(const T& value) { return value == T{} ? 0 : entries_.intern(bytes_of(value)); }
  Id append(const T& value) { return entries_.append(bytes_of(value)); }

  T operator[](Id id) const {
    T value{};
    if (id != 0) std::memcpy(static_cast<void*>(&value), entries_[id].data(), sizeof(T));
    return value;
  }
  size_t size() const { return entries_.size(); }
  void clear() { entries_.clear(); }

 private:
  static std::string_view bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(T)};
  }

  TextPool entries_;
};

// Interned lists of plain structs. Entry 0 is the empty list.
template <class T>
class ListPool {
  static_assert(std::has_unique_object_representations_v<T>, "equal values must have equal bytes");

 public:
  Id intern(std::span<const T> list) { return entries_.intern(bytes_of(list)); }
  Id append(std::span<const T> list) { return entries_.append(bytes_of(list)); }

  std::vector<T> operator[](Id id) const {
    const std::string_view bytes = entries_[id];
    std::vector<T> list(bytes.size() / sizeof(T));
    if (!list.empty()) std::memcpy(static_cast<void*>(list.data()), bytes.data(), bytes.size());
    return list;
  }
  size_t size() const { return entries_.size(); }
  void clear() { entries_.clear(); }

 private:
  static std::string_view bytes_of(std::span<const T> list) {
    return {reinterpret_cast<const char*>(list.data()), list.size_bytes()};
  }

  TextPool entries_;
};

}  // namespace hindsight
