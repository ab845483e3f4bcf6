#include "analyzer/logs/traceback.h"

#include <re2/re2.h>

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
  // Python prints what a destructor raises, and carries on.
  const bool follows_ignored = std::exchange(is_ignored_, line.find("Exception ignored ") != kNone);
  if (line.ends_with(kHeading)) heading_column_ = follows_ignored ? kNone : line.size() - kHeading.size();
  if (heading_column_ >= line.size()) return {};
  static const RE2 kException(R"(((?:\w+\.)+\w+|_?[A-Z]\w+)(?::(?: .*)?)?)", RE2::Latin1);
  const std::string_view rest = line.substr(heading_column_);
  if (!RE2::FullMatch({rest.data(), rest.size()}, kException)) return {};
  heading_column_ = kNone;
  // This is torchrun's way of saying that a worker raised the one before.
  return rest.find(".ChildFailedError") == kNone ? rest : std::string_view();
}

}  // namespace hindsight::logs
