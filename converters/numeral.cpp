#include "converters/numeral.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/ascii.h"

namespace hindsight {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

constexpr auto is_mark = [](char c) { return c == '.' || c == ','; };
constexpr auto is_digit_or_mark = [](char c) { return is_digit(c) || is_mark(c); };
constexpr auto is_of_unit = [](char c) { return c == '%' || is_letter(c); };

}  // namespace

std::optional<Numeral> Numeral::in(std::string_view cell) {
  Numeral numeral;
  // Nearly every cell is plain digits with perhaps a unit, or plainly text. The pattern is for the rest.
  const size_t length = std::ranges::find_if_not(cell, is_digit_or_mark) - cell.begin();
  const std::string_view rest = cell.substr(length + (cell.substr(length).starts_with(' ') ? 1 : 0));
  if (length > 0 &&
      (length == cell.size() || (is_digit(cell.front()) && std::ranges::all_of(rest, is_of_unit)))) {
    numeral.set_digits(cell.substr(0, length));
    numeral.unit_ = rest;
    return numeral;
  }
  if (length == 0 && (cell.size() < 2 || cell.front() > '-')) return std::nullopt;
  // Some locales group with spaces or apostrophes. A list of instances may follow in brackets.
  static const RE2 kCell(R"(\s*\+?(-?\d(?:[\d.,]|[ '’\x{a0}\x{202f}]\d)*)(?:[eE]\+?(-?\d{1,3}))?)"
                         R"(\s*(%|[\pL/]*)\s*(?:[({].*)?)");
  static const RE2 kGroupMark(R"([^-\d.,])");
  std::string digits;
  std::string exponent;
  re2::StringPiece unit;
  if (!RE2::FullMatch({cell.data(), cell.size()}, kCell, &digits, &exponent, &unit)) return std::nullopt;
  RE2::GlobalReplace(&digits, kGroupMark, "");
  numeral.set_digits(digits);
  if (!exponent.empty()) numeral.exponent_ = std::stoi(exponent);
  numeral.unit_ = {unit.data(), unit.size()};
  return numeral;
}

void Numeral::set_digits(std::string_view digits) {
  digits_.append(digits);
  for (size_t at = 0; at < digits.size(); ++at) {
    if (!is_mark(digits[at])) continue;
    ++marks_;
    last_mark_ = at;
  }
}

bool Numeral::fits(char mark) const {
  if (marks_ == 0 || (marks_ == 1 && last_mark_ > 0 && digits_[last_mark_] == mark)) return true;
  const std::string_view digits = std::string_view(digits_).substr(digits_.starts_with('-') ? 1 : 0);
  const std::string_view whole = digits.substr(0, digits.find(mark));
  const std::string_view fraction = digits.substr(std::min(whole.size() + 1, digits.size()));
  if (whole.empty() || !is_digit(whole.front()) || !std::ranges::all_of(fraction, is_digit)) return false;
  const size_t last = whole.find_last_of(".,");
  if (last == kNowhere) return true;
  // Only the last group is checked for its size, because Indian locales group the others in twos.
  return whole.size() - last == 4 && whole.find_first_of(".,") <= 3 && whole.front() != '0';
}

double Numeral::value(char mark, int exponent) const {
  const auto parsed = [](std::string_view plain) {
    double number = NAN;
    std::from_chars(plain.begin(), plain.end(), number);
    return number;
  };
  const bool is_plain = marks_ == 0 || (marks_ == 1 && mark == '.' && digits_[last_mark_] == '.');
  if (is_plain && exponent + exponent_ == 0) return parsed(digits_);
  std::string plain = digits_;
  std::erase(plain, mark == '.' ? ',' : '.');
  std::ranges::replace(plain, mark, '.');
  if (exponent + exponent_ != 0) plain.append("e").append(std::to_string(exponent + exponent_));
  return parsed(plain);
}

double Numeral::step(char mark, int exponent) const {
  // Trailing zeros are left out only when both decimals are zero.
  const size_t at = digits_.find(mark);
  const double decimals = at == kNowhere ? 2 : std::max<double>(2, digits_.size() - at - 1);
  return std::pow(10.0, exponent + exponent_ - decimals);
}

std::optional<int64_t> Numeral::whole(char mark, int exponent) const {
  constexpr int64_t kLargest = int64_t{1} << 62;
  const std::string_view before_mark = std::string_view(digits_).substr(0, digits_.find(mark));
  // How many digits are left before the point, once it has moved.
  int64_t wanted = std::ranges::count_if(before_mark, is_digit) + exponent + exponent_;
  __int128 number = 0;
  for (const char c : digits_) {
    if (!is_digit(c)) continue;
    if (wanted <= 0) {
      number += wanted == 0 && c >= '5' ? 1 : 0;
      break;
    }
    --wanted;
    number = 10 * number + (c - '0');
    if (number > kLargest) return std::nullopt;
  }
  for (; wanted > 0 && number <= kLargest; --wanted) number *= 10;
  if (number > kLargest) return std::nullopt;
  return static_cast<int64_t>(digits_.starts_with('-') ? -number : number);
}

std::optional<int> time_exponent(std::string_view unit) {
  for (const std::string_view spelt_out : {"second", "sec"}) {
    if (unit.ends_with(spelt_out)) unit.remove_suffix(spelt_out.size() - 1);
  }
  if (unit == "ns") return 0;
  if (unit == "us" || unit == "µs" || unit == "μs") return 3;
  if (unit == "ms") return 6;
  return unit == "s" ? std::optional(9) : std::nullopt;
}

double roundest_near(double value, double margin) {
  for (int bits = 20; bits > 0; --bits) {
    const double candidate = std::ldexp(std::round(std::ldexp(value, -bits)), bits);
    if (std::abs(candidate - value) <= margin) return candidate;
  }
  return value;
}

}  // namespace hindsight
