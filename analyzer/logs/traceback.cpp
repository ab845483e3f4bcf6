#include "analyzer/logs/traceback.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

namespace hindsight::logs {

void Tracebacks::see_frame(std::string_view line, int64_t position) {
  source_position_ = position + 1;
  frame_column_ = line.rfind("File \"");
}

bool Tracebacks::is_source(std::string_view line, int64_t position) const {
  return position == source_position_ && frame_column_ < line.size() &&
         line.substr(frame_column_).starts_with("  ");
}

std::string_view Tracebacks::exception_in(std::string_view line) {
  constexpr std::string_view kHeading = "Traceback (most recent call last):";
  constexpr size_t kNone = std::string_view::npos;
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  // A log of JSON has a whole traceback in one string.
  if (line.find(R"(most recent call last):\n)") != kNone) {
    static const RE2 kLast(R"(.*\\n((?:\w+\.)*[A-Z]\w+(?::[^"\\]*)?)["\\])", RE2::Latin1);
    re2::StringPiece last;
    if (RE2::PartialMatch({line.data(), line.size()}, kLast, &last)) return {last.data(), last.size()};
  }
  // Python prints what a destructor or a logger raises, and carries on.
  const bool follows_ignored = std::exchange(
      is_ignored_, line.find("Exception ignored ") != kNone || line.ends_with("--- Logging error ---"));
  if (line.ends_with(kHeading)) margin_ = follows_ignored ? kNone : line.size() - kHeading.size();
  if (margin_ == kNone) return {};
  // A heading can land on the end of a progress bar, so frames tell the margin better.
  if (const size_t frame = line.find("  File \""); frame != kNone) margin_ = frame;
  static const RE2 kException(R"(((?:\w+\.)+\w+|_?[A-Z]\w+)(?::(?: .*)?)?)", RE2::Latin1);
  const std::string_view rest = line.substr(std::min(margin_, line.size()));
  if (!RE2::FullMatch({rest.data(), rest.size()}, kException)) return {};
  margin_ = kNone;
  // This is torchrun's way of saying that a worker raised the one before.
  return rest.find(".ChildFailedError") == kNone ? rest : std::string_view();
}

std::string_view exception_name(std::string_view exception) {
  const std::string_view path = exception.substr(0, exception.find(':'));
  return path.substr(path.rfind('.') + 1);
}

bool retells_a_failure(std::string_view exception) {
  static const RE2 kRetelling(R"((?i)SignalException|Dist\w+Error|nccl|gloo)", RE2::Latin1);
  return RE2::PartialMatch({exception.data(), exception.size()}, kRetelling);
}

}  // namespace hindsight::logs
