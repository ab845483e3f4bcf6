#pragma once

// Follows Python's tracebacks through the lines of one stream.

#include <cstdint>
#include <string_view>

namespace hindsight::logs {

class Tracebacks {
 public:
  // Call it for each line that the clue "python-frame" matches.
  void see_frame(std::string_view line, int64_t position);

  // Whether the line is the program's source, as a traceback quotes it beneath a frame.
  bool is_source(std::string_view line, int64_t position) const;

  // Needs at least the headings, the frames, and the line before an ignored one. Gives the exception, such as
  // "KeyError: 'lr'", if this line ends a traceback.
  std::string_view exception_in(std::string_view line);

 private:
  int64_t source_position_ = -1;

  // Launchers put prefixes such as "[rank0]: " before each line, so indents count from these.
  size_t frame_column_ = 0;
  size_t margin_ = std::string_view::npos;  // Only within a traceback.

  bool is_ignored_ = false;
};

// Such as "TimeoutExpired", without its module or message.
std::string_view exception_name(std::string_view exception);

// Whether it only passes on that the job was stopped or a collective failed, which have rules of their own.
bool retells_a_failure(std::string_view exception);

}  // namespace hindsight::logs
