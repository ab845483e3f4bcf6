#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "analyzer/interval.h"
#include "formats/definitions.h"

namespace hindsight {

// Which events a summary covers. A part that is empty lets everything through.
struct Filter {
  std::function<bool(std::string_view)> name;  // Sees whole, demangled names.
  std::vector<int64_t> devices;                // Events that are on no device pass.
  std::vector<int64_t> pids;
  std::vector<Interval> windows;  // For each origin; an event must start in [begin, end).

  bool restricts_tracks() const { return !devices.empty() || !pids.empty(); }

  bool accepts(uint32_t origin, int64_t start) const {
    return origin >= windows.size() || (start >= windows[origin].begin && start < windows[origin].end);
  }

  bool accepts(const Track& track) const {
    const auto among = [](const std::vector<int64_t>& ids, int64_t id) {
      return ids.empty() || std::ranges::find(ids, id) != ids.end();
    };
    return among(pids, track.pid) && (track.device == kMissing || among(devices, track.device));
  }
};

// Accepts names that contain the pattern, as plain text or as a regular expression.
std::function<bool(std::string_view)> name_pattern(const std::string& pattern);

}  // namespace hindsight
