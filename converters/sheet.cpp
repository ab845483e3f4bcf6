#include "converters/sheet.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "converters/registry.h"
#include "converters/text_stream.h"
#include "formats/ascii.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/machine_text.h"

namespace hindsight {
namespace {

using machine::trimmed;

constexpr std::string_view kSeparators = ",;\t|";
constexpr char kNoSeparator = '\x1f';
constexpr size_t kRowsLookedAhead = 1000;

std::string_view without(std::string_view padding, std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

char commonest_separator(std::string_view line) {
  const auto uses = [&](char separator) { return std::ranges::count(line, separator); };
  const char commonest = std::ranges::max(kSeparators, {}, uses);
  return uses(commonest) > 0 ? commonest : kNoSeparator;
}

HeaderPlace header_of(const File& file, std::optional<HeaderPlace> (*place_of_header)(std::string_view)) {
  const std::optional<HeaderPlace> place = place_of_header(head_as_utf8(file));
  if (!place) throw Error(file.name(), "changed while it was being read. Try again.");
  return *place;
}

Cells split_into_words(Cells cells, std::vector<std::string_view>& words) {
  words.clear();
  for (const std::string_view cell : cells) {
    for (size_t begin = 0, end = 0; begin < cell.size(); begin = ++end) {
      while (end < cell.size() && cell[end] != ' ' && cell[end] != '\t') ++end;
      if (end > begin) words.emplace_back(cell.data() + begin, end - begin);
    }
  }
  return words;
}

// Tools mark a missing value with words, such as "N/A" or "[Not Supported]". A spreadsheet's errors begin
// with '#'.
bool was_a_number(std::string_view cell) {
  return cell.starts_with('#') || (!cell.starts_with('[') && std::ranges::any_of(cell, is_digit));
}

}  // namespace

std::string head_as_utf8(const File& file) {
  std::string head(kHeadBytes, '\0');
  head.resize(ByteStream::open(file)->read(head));
  return to_utf8(head);
}

Title::Title(std::string_view text) {
  const size_t bracket = std::min(text.find_first_of("(["), text.size());
  name = lowered(trimmed(text.substr(0, bracket)));
  unit = lowered(without("()[] ", text.substr(bracket)));
  std::erase(unit, ' ');
}

std::optional<HeaderPlace> find_header(std::string_view text, bool (*is_header)(const CsvRow&),
                                       size_t most_lines) {
  // Past a zero, the text is a member of an archive or some other binary file.
  const std::vector<std::string_view> lines = machine::pieces_of(text.substr(0, text.find('\0')), "\r\n");
  for (size_t at = 0; at < std::min(lines.size(), most_lines); ++at) {
    const char separator = commonest_separator(lines[at]);
    CsvRow titles;
    for (const std::string_view cell : machine::pieces_of(lines[at], {&separator, 1}))
      titles.push_back(lowered(without(" \t\"", with_plain_spaces(cell))));
    if (is_header(titles)) return HeaderPlace{static_cast<size_t>(lines[at].data() - text.data()), separator};
  }
  return std::nullopt;
}

Task task_giving(std::shared_ptr<Batch> made, bool ends_origin) {
  const uint32_t origin = made->origin;
  return {origin,
          [made = std::move(made)](Batch& batch) {
            made->origin = batch.origin;
            batch = std::move(*made);
          },
          ends_origin};
}

Sheet::Sheet(const File& file, std::optional<HeaderPlace> (*place_of_header)(std::string_view))
    : file_(file),
      place_(header_of(file, place_of_header)),
      text_(as_utf8(ByteStream::open(file))),
      rows_(*text_, place_.separator, file.name()) {
  // It is kept from the parser, which a stray quotation mark there would lead astray.
  std::string above(place_.offset, '\0');
  text_->read(above);
  lines_above_ = std::max(std::ranges::count(above, '\n'), std::ranges::count(above, '\r'));
  for (const std::string_view line : machine::pieces_of(above, "\r\n"))
    preamble_.emplace_back(without(std::string{' ', '"', place_.separator}, with_plain_spaces(line)));
}

bool Sheet::next() {
  count_skipped_cells();
  while (!(unsplit_ = rows_.next()).empty()) {
    widths_ = {unsplit_.size() == 1 ? unsplit_.front().size() : 0, widths_[0], widths_[1]};
    row_ = splits_at_spaces_ ? split_into_words(unsplit_, words_) : unsplit_;
    if (filled_width() > 0) return true;
  }
  row_ = {};
  ended_ = true;
  return false;
}

size_t Sheet::filled_width() const {
  size_t width = row_.size();
  while (width > 0 && cell(width - 1).empty()) --width;
  return width;
}

std::string Sheet::line() const {
  CsvRow cells = copy_of(unsplit_);
  std::erase(cells, "");
  return machine::joined(cells, ", ");
}

void Sheet::learn_decimal_mark(Cells row) {
  for (const size_t column : number_columns_) {
    const std::optional<Numeral> numeral = column < row.size() ? Numeral::in(row[column]) : std::nullopt;
    if (!decimal_mark_ && numeral && numeral->fits('.') != numeral->fits(','))
      decimal_mark_ = numeral->fits('.') ? '.' : ',';
  }
}

std::optional<Numeral> Sheet::numeral(size_t column) {
  std::optional<Numeral> numeral = Numeral::in(cell(column));
  if (numeral && (!numeral->has_marks() || (decimal_mark_ && numeral->fits(*decimal_mark_)))) return numeral;
  if (!numeral || (!numeral->fits('.') && !numeral->fits(','))) {
    if (was_a_number(cell(column))) skip_cell(column);
    return std::nullopt;
  }
  if (numeral->fits('.') != numeral->fits(',') && !decimal_mark_)
    decimal_mark_ = numeral->fits('.') ? '.' : ',';
  learn_decimal_mark(row_);
  std::vector<std::string_view> words;
  for (size_t at = 0; at < kRowsLookedAhead && !decimal_mark_; ++at) {
    const Cells later = rows_.ahead(at);
    if (later.empty()) break;
    learn_decimal_mark(splits_at_spaces_ ? split_into_words(later, words) : later);
  }
  // With the tool's own separator, a point is the tool's own too.
  const bool as_written = separator() == ',' || separator() == kNoSeparator;
  if (!decimal_mark_ && as_written && cell(column).find(',') == std::string_view::npos) decimal_mark_ = '.';
  if (decimal_mark_ && numeral->fits(*decimal_mark_)) return numeral;
  refuse(fmt::format(
      "cannot tell the decimal mark from the thousands separator in \"{}\"{}. Give the file as its tool "
      "wrote it, or save it without thousands separators and with decimal points.",
      cell(column),
      decimal_mark_ ? fmt::format(", as other cells have the decimal mark '{}'", *decimal_mark_) : ""));
}

std::optional<int64_t> Sheet::whole(size_t column) {
  const std::string_view text = cell(column);
  if (text.empty()) return std::nullopt;
  int32_t small = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), small);
  if (end == text.end() && error == std::errc()) return small;
  const std::optional<Numeral> number = numeral(column);
  if (number && !number->unit().empty()) skip_cell(column);
  if (!number || !number->unit().empty()) return std::nullopt;
  expect_whole(column, *number);
  return number->whole(decimal_mark(), 0);
}

void Sheet::expect_whole(size_t column, const Numeral& numeral) const {
  if (!numeral.has_marks() || numeral.exponent() != 0 || !numeral.fits('.') || !numeral.fits(',') ||
      cell(column).find(decimal_mark()) == std::string_view::npos)
    return;
  refuse(fmt::format(
      "\"{}\" should be a whole number, but '{}' is the decimal mark here. Give the file as its tool "
      "wrote it, or save it without thousands separators.",
      cell(column), decimal_mark()));
}

bool Sheet::row_sums_up() const {
  constexpr std::array<std::string_view, 5> kLabels{"total", "grand total", "sum", "average", "mean"};
  return std::ranges::any_of(kLabels,
                             [first = cell(0)](std::string_view it) { return same_but_for_case(first, it); });
}

void Sheet::refuse(const std::string& problem) const {
  throw Error(file_.name(), fmt::format("line {}: {}", lines_above_ + rows_.row_number(), problem));
}

void Sheet::skip_cell(size_t column) {
  if (std::ranges::count(spoilt_columns_, column) == 0) spoilt_columns_.push_back(column);
}

void Sheet::count_skipped_cells() {
  if (spoilt_columns_.empty()) return;
  if (skipped_cells_ == 0) {
    first_skipped_cell_ =
        fmt::format("line {}, column {}", lines_above_ + rows_.row_number(), spoilt_columns_.front() + 1);
  }
  skipped_cells_ += std::ssize(spoilt_columns_);
  spoilt_columns_.clear();
}

void Sheet::skip_row() {
  spoilt_columns_.clear();
  if (row_is_open()) {
    last_row_cut_ = true;
  } else if (skipped_rows_++ == 0) {
    first_skipped_line_ = lines_above_ + rows_.row_number();
  }
}

void Sheet::add_losses(hind::Facts& facts, bool any_read) {
  const CsvReader::State& text = rows_.state();
  if (text.problem == ByteStream::Problem::damaged)
    throw Error(file_.name(), "its compression is damaged. Copy the file again.");
  if (ended_ && (last_row_cut_ || text.in_quotes || text.problem == ByteStream::Problem::cut_short))
    add_gap(facts, hind::Gap::CUT_SHORT, "The file ends inside a row: whatever came after that is lost.");
  if (skipped_cells_ > 0) {
    add_gap(facts, hind::Gap::DAMAGED,
            fmt::format("Cells that are not numbers were left out: {}, from {} on.",
                        std::exchange(skipped_cells_, 0), first_skipped_cell_));
  }
  if (skipped_rows_ == 0) return;
  if (!any_read) {
    throw Error(
        file_.name(),
        fmt::format("no row fits its header; the first is line {}. Look for cells that are missing, or "
                    "split by a comma that is not in quotes. Give the file as its tool wrote it.",
                    first_skipped_line_));
  }
  add_gap(facts, hind::Gap::DAMAGED,
          fmt::format("Rows that do not fit their header were skipped: {}, from line {} on.",
                      std::exchange(skipped_rows_, 0), first_skipped_line_));
}

}  // namespace hindsight
