#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "converters/byte_stream.h"

namespace hindsight {

// A row that is kept, such as a header, and one that is only looked at.
using CsvRow = std::vector<std::string>;
using Cells = std::span<const std::string_view>;

inline CsvRow copy_of(Cells cells) { return {cells.begin(), cells.end()}; }

// Text that was copied from a web page has no-break spaces for its spaces.
std::string with_plain_spaces(std::string_view text);

// The rows of CSV text, without empty lines and without the spaces around each cell. Its spaces are plain.
// A second thread parses one piece ahead, so after the first row is asked for, nothing else may touch `text`.
class CsvReader {
 public:
  // `name` is what messages call the file.
  CsvReader(ByteStream& text, char separator, std::string name);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  // Empty at the end, and valid until the next call. Throws Error at a row of more than 16 MiB.
  Cells next();

  // The row that `next` will give after `skipped` others, or an empty one if there is none in the next 4 MiB.
  Cells ahead(size_t skipped);

  // Of the row that was given last: its number, counting empty ones, and whether a line ending closed it.
  int64_t row_number() const { return given_.number; }
  bool row_was_closed() const { return given_.closed; }

  struct State {
    double progress = 0;
    ByteStream::Problem problem = ByteStream::Problem::none;
    bool ended = false;
    bool in_quotes = false;  // The text ended so. That last row is not given.
  };

  // Of the text, as far as its rows have been looked at.
  const State& state() const { return state_; }

 private:
  struct Row {
    size_t first_cell = 0;
    size_t width = 0;
    int64_t number = 0;
    bool closed = true;
  };
  struct Piece;
  class Parser;

  bool take_piece();

  std::unique_ptr<Parser> parser_;
  std::deque<std::unique_ptr<Piece>> pieces_;
  std::unique_ptr<Piece> spare_;
  size_t next_row_ = 0;  // In the first piece.
  Row given_;
  State state_;
};

}  // namespace hindsight
