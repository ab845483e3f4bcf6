#include "analyzer/filter.h"

#include <re2/re2.h>

#include <memory>

namespace hindsight {

std::function<bool(std::string_view)> name_pattern(const std::string& pattern) {
  const auto expression = std::make_shared<RE2>(pattern, RE2::Quiet);
  // A pasted signature such as "f(int*)" is a valid expression that does not match itself.
  return [expression, pattern](std::string_view name) {
    return name.find(pattern) != std::string_view::npos ||
           (expression->ok() && RE2::PartialMatch({name.data(), name.size()}, *expression));
  };
}

}  // namespace hindsight
