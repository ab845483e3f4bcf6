#pragma once

// A table in a text file, as a tool wrote it or as a spreadsheet saved it again: in any separator, encoding
// and locale, and below whatever was printed before it.

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converters/csv.h"
#include "converters/numeral.h"
#include "formats/ascii.h"
#include "formats/machine_text.h"
#include "formats/source.h"

namespace hindsight {

// The place of a column that a table does not have. Its cells are empty.
inline constexpr size_t kAbsent = SIZE_MAX;

// As much of the file as an importer is asked to recognise.
std::string head_as_utf8(const File& file);

inline bool same_but_for_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

// A column's title in lower case, with its unit apart: "Total Time (ns)" or "power.draw [W]".
struct Title {
  explicit Title(std::string_view text);

  std::string name;
  std::string unit;
};

struct HeaderPlace {
  size_t offset;
  char separator;
};

// The first line whose titles, in lower case and without quotes, pass the test.
std::optional<HeaderPlace> find_header(std::string_view text, bool (*is_header)(const CsvRow& titles),
                                       size_t most_lines = SIZE_MAX);

// A task that hands over a batch which is already made.
Task task_giving(std::shared_ptr<Batch> made, bool ends_origin = false);

class Sheet {
 public:
  // `place_of_header` is given the file's start as UTF-8.
  Sheet(const File& file, std::optional<HeaderPlace> (*place_of_header)(std::string_view text));

  // The lines above the header, without the padding that a spreadsheet adds.
  const std::vector<std::string>& preamble() const { return preamble_; }

  char separator() const { return place_.separator; }
  double progress() const { return rows_.state().progress; }

  // From now on spaces part cells too, and empty cells are dropped.
  void split_at_spaces() { splits_at_spaces_ = true; }

  // Moves to the next row that has anything in it, starting with the header. False at the end.
  bool next();

  // Valid until the next move.
  Cells row() const { return row_; }
  std::string_view cell(size_t column) const {
    const std::string_view text = column < row_.size() ? row_[column] : std::string_view();
    return text.empty() || (text.front() > ' ' && text.back() > ' ') ? text : machine::trimmed(text);
  }

  // How many cells the row has, without the empty ones at its end.
  size_t filled_width() const;

  // The row as one line again, for one that is a message.
  std::string line() const;

  // Whether the file ends in this row with no line ending. If so, the second says whether it is also
  // narrower than the evenly wide rows before it.
  bool row_is_open() const { return !rows_.row_was_closed(); }
  bool row_is_narrow() const { return widths_[0] < widths_[1] && widths_[1] == widths_[2]; }

  // Names the columns whose cells may show the file's decimal mark.
  void set_number_columns(std::vector<size_t> columns) { number_columns_ = std::move(columns); }

  // Nothing if the cell is not a number, which is a loss if it looks like a spoilt one. Throws Error if the
  // decimal mark matters and cannot be told.
  std::optional<Numeral> numeral(size_t column);
  char decimal_mark() const { return decimal_mark_.value_or('.'); }

  // Nothing, too, if it is too large.
  std::optional<int64_t> whole(size_t column);

  // For a column in which the tool prints no fractions. Throws Error at a cell such as "1.530".
  void expect_whole(size_t column, const Numeral& numeral) const;

  // Whether the row begins with a label such as "Total", as one that a user adds below does.
  bool row_sums_up() const;

  // Throws an Error that names the row.
  [[noreturn]] void refuse(const std::string& problem) const;

  // Counts the row as lost.
  void skip_row();

  // Counts a number as lost, unless its whole row is skipped afterwards.
  void skip_cell(size_t column);

  // Adds gaps for the rows and cells that were skipped since the last call, and for a file that ends early.
  // Throws Error if rows were skipped and `any_read` is false.
  void add_losses(hind::Facts& facts, bool any_read = true);

 private:
  void count_skipped_cells();
  void learn_decimal_mark(Cells row);

  const File& file_;
  const HeaderPlace place_;
  std::unique_ptr<ByteStream> text_;
  CsvReader rows_;
  std::vector<std::string> preamble_;
  int64_t lines_above_ = 0;
  Cells row_;
  Cells unsplit_;
  std::vector<std::string_view> words_;
  std::array<size_t, 3> widths_{};  // Of the latest rows, newest first.
  bool splits_at_spaces_ = false;
  bool ended_ = false;
  bool last_row_cut_ = false;
  std::vector<size_t> number_columns_;
  std::optional<char> decimal_mark_;
  int64_t skipped_rows_ = 0;
  int64_t first_skipped_line_ = 0;
  std::vector<size_t> spoilt_columns_;  // Of this row.
  int64_t skipped_cells_ = 0;
  std::string first_skipped_cell_;
};

}  // namespace hindsight
