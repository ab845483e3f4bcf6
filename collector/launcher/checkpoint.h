#pragma once

// A checkpoint is the launcher's state as of one segment: how far it has read each spool, and what it
// holds in memory. It is stored before that segment is written, and chunks are freed only afterwards.
// Wherever the launcher is killed, the capture's last whole segment therefore has its checkpoint, and
// the spools have everything that follows.

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "formats/file.h"

namespace hindsight::launcher {

// Plain values and lists of them, end to end. Only the same build reads them back.
class SavedState {
 public:
  SavedState() = default;
  explicit SavedState(std::string bytes) : bytes_(std::move(bytes)) {}

  template <class T>
  void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  // For a string or a vector.
  template <class List>
  void put_list(const List& list) {
    static_assert(std::is_trivially_copyable_v<typename List::value_type>);
    put(list.size());
    bytes_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
  }

  template <class T>
  T take() {
    T value{};
    take_bytes(&value, sizeof value);
    return value;
  }

  template <class List>
  List take_list() {
    List list;
    list.resize(std::min(take<size_t>(), bytes_.size()));
    take_bytes(list.data(), list.size() * sizeof list[0]);
    return list;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void take_bytes(void* into, size_t count) {
    taken_ += bytes_.copy(static_cast<char*>(into), count, taken_);
  }

  std::string bytes_;
  size_t taken_ = 0;
};

// The last two checkpoints, in a spool folder.
class Checkpoints {
 public:
  // Opens the files, or creates them with room reserved.
  explicit Checkpoints(const std::filesystem::path& folder);

  static bool exist_in(const std::filesystem::path& folder);

  // A failure is ignored: recovery then finds no checkpoint and says so.
  void store(uint64_t segment_key, const SavedState& state);

  // Nothing if it is missing, is from another version, or is from before a reboot, after which the spool's
  // pages may be of different ages. The next `store` leaves the one that was found alone.
  std::optional<SavedState> load(uint64_t segment_key);

 private:
  std::array<File, 2> files_;
  size_t next_ = 0;
  uint64_t boot_and_version_;
};

}  // namespace hindsight::launcher
