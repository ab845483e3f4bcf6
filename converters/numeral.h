#pragma once

// Numbers and units as tools print them and spreadsheets save them, which depends on the user's locale.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hindsight {

// A cell that begins with a number, such as "1,234.50" or "12.5 ms".
class Numeral {
 public:
  // Nothing if the cell is text, such as "n/a".
  static std::optional<Numeral> in(std::string_view cell);

  // The unit inside the cell, if any.
  std::string_view unit() const { return unit_; }

  // The power of ten in a spelling such as 1.2E+11.
  int exponent() const { return exponent_; }

  // Whether it has a '.' or a ','.
  bool has_marks() const { return marks_ > 0; }

  // Whether it is a well-formed number with this decimal mark, '.' or ','.
  bool fits(char mark) const;

  // Its value times 10^exponent, and the size of a step in its last digit.
  double value(char mark, int exponent) const;
  double step(char mark, int exponent) const;

  // The value rounded to a whole number, without passing through a double. Nothing if that is over 2^62.
  std::optional<int64_t> whole(char mark, int exponent) const;

 private:
  void set_digits(std::string_view digits);

  std::string digits_;  // With the sign and the marks.
  size_t marks_ = 0;
  size_t last_mark_ = 0;
  int exponent_ = 0;
  std::string_view unit_;
};

// Nanoseconds in a lower-case unit of time, as a power of ten.
std::optional<int> time_exponent(std::string_view unit);

// The whole number in [value - margin, value + margin] with the most factors of two.
double roundest_near(double value, double margin);

}  // namespace hindsight
