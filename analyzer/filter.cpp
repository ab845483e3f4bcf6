#include "analyzer/filter.h"

#include <re2/re2.h>

#include <memory>

namespace hindsight {
namespace {

// Without what tables leave out of a name: casts such as (int)32, parameters, lambdas and namespaces.
std::string without_qualifiers(std::string name) {
  static constexpr LazyRE2 kQualifier{
      R"(\(anonymous namespace\)::|\([^()]*\)|\w+::|::\{lambda[^}]*\}|::\[lambda[^\]]*\]|)"
      R"(::operator ?\(\)\([^()]*\)(?: const)?| )"};
  RE2::GlobalReplace(&name, *kQualifier, "");
  return name;
}

}  // namespace

std::function<bool(std::string_view)> name_pattern(const std::string& pattern) {
  const auto expression = std::make_shared<RE2>(pattern, RE2::Quiet);
  // A table shows "void ns::tile<(int)32>(int)" as "tile<32>".
  const std::string bare = pattern.find('<') == std::string::npos ? "" : without_qualifiers(pattern);
  // A pasted signature such as "f(int*)" is a valid expression that does not match itself.
  return [expression, pattern, bare](std::string_view name) {
    return name.find(pattern) != std::string_view::npos ||
           (expression->ok() && RE2::PartialMatch({name.data(), name.size()}, *expression)) ||
           (!bare.empty() && without_qualifiers(std::string(name)).find(bare) != std::string::npos);
  };
}

}  // namespace hindsight
