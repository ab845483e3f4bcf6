#include "converters/importers/ncu_csv/cells.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "converters/importers/ncu/launch_writer.h"
#include "converters/numeral.h"
#include "formats/ascii.h"

namespace hindsight::ncu_csv {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

// Prefixes are decimal, even for bytes.
int prefix_exponent(std::string_view unit) {
  constexpr std::array<std::string_view, 7> kPrefixed{"byte", "b",      "hz",     "cycle",
                                                      "inst", "sector", "request"};
  const size_t prefix = unit.empty() ? kNowhere : std::string_view("kmgtp").find(unit.front());
  return prefix != kNowhere && std::ranges::count(kPrefixed, unit.substr(1)) > 0
             ? 3 * static_cast<int>(prefix + 1)
             : 0;
}

}  // namespace

int exponent_of(std::string_view unit) {
  const std::string lower = lowered(unit);
  const size_t slash = lower.find('/');
  const std::string_view above = std::string_view(lower).substr(0, slash);
  const int exponent = time_exponent(above).value_or(prefix_exponent(above));
  if (slash == kNowhere) return exponent;
  const std::string_view below = std::string_view(lower).substr(slash + 1);
  const std::optional<int> period = time_exponent(below);
  return exponent + (period ? 9 - *period : -prefix_exponent(below));
}

int64_t count_in(std::string_view cell) {
  uint32_t plain = 0;
  if (const auto [end, error] = std::from_chars(cell.begin(), cell.end(), plain);
      end == cell.end() && error == std::errc())
    return plain;
  const std::optional<Numeral> numeral = Numeral::in(cell);
  if (!numeral || !numeral->unit().empty()) return kMissing;
  for (const char mark : {'.', ','}) {
    const double value = numeral->fits(mark) ? numeral->value(mark, 0) : 0.5;
    if (value == std::floor(value)) return ncu::whole(value);
  }
  return kMissing;
}

std::array<int64_t, 3> dimensions_in(std::string_view cell) {
  static const RE2 kTriple(R"(\s*\(\s*(\d{1,10}),\s*(\d{1,10}),\s*(\d{1,10})\s*\)\s*)");
  std::array<int64_t, 3> sizes{};
  if (!RE2::FullMatch(piece(cell), kTriple, sizes.data(), &sizes[1], &sizes[2])) sizes.fill(kMissing);
  return sizes;
}

std::string nvtx_context_in(std::string_view cell, std::string_view heading) {
  static const RE2 kRange(R"re("([^:"]*):([^"]*)")re");
  std::string context;
  std::string domain;
  std::string name;
  for (re2::StringPiece rest = piece(cell); RE2::FindAndConsume(&rest, kRange, &domain, &name);) {
    // A name can have colons too, so the fields that follow it are counted from the end.
    for (auto fields = std::ranges::count(heading, ':'); fields > 1; --fields)
      name.resize(std::min(name.rfind(':'), name.size()));
    if (!context.empty()) context += '/';
    if (domain != "<default domain>") context += domain + '@';
    context += name;
  }
  return context;
}

}  // namespace hindsight::ncu_csv
