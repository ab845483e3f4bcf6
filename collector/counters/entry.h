#pragma once

// All that concerns hardware counters travels as entries: from the launcher to the program, back through
// the spool, and into the capture as attachments. docs/counters.md describes their bytes.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "formats/machine_text.h"

namespace hindsight::counters {

struct Entry {
  std::map<std::string, std::string> fields;
  std::string data;

  // Empty, or -1, if there is no such field.
  std::string text(const std::string& key) const;
  int64_t number(const std::string& key) const;
  std::vector<std::string> list(const std::string& key) const;

  void set(const std::string& key, int64_t number) { fields[key] = std::to_string(number); }
  void set(const std::string& key, const std::vector<std::string>& list);

  std::string bytes() const;

  // Nothing unless the checksum matches. CUPTI reads a damaged image out of bounds, and reports success.
  static std::optional<Entry> parse(std::string_view bytes);
};

// The values of the field `type`.
inline constexpr char kSetUp[] = "set-up";        // How a GPU was set up. Data: the availability image.
inline constexpr char kLaunch[] = "launch";       // A launch that is about to be profiled.
inline constexpr char kNoLaunch[] = "no-launch";  // That launch failed.
inline constexpr char kKernel[] = "kernel";       // Data: the counter image of a launch.
inline constexpr char kSamples[] = "samples";     // Data: a counter image of samples.
inline constexpr char kNote[] = "note";
inline constexpr char kLoss[] = "loss";

// The id of the note that says why counters were not recorded.
inline constexpr char kNoCountersNote[] = "no-counters";

std::vector<std::string> split_at_commas(const std::string& text);
using machine::joined;

}  // namespace hindsight::counters
