#include "converters/csv.h"

#include <csv.h>
#include <oneapi/tbb/task_group.h>

#include <utility>

#include "formats/ascii.h"
#include "formats/error.h"

namespace hindsight {
namespace {

constexpr size_t kCsvPieceBytes = size_t{256} << 10;
constexpr size_t kLongestRow = size_t{16} << 20;
constexpr size_t kMostPiecesAhead = (size_t{4} << 20) / kCsvPieceBytes;
constexpr size_t kMostCells = size_t{1} << 20;
constexpr std::string_view kHardSpace = "\xC2\xA0";

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find(kHardSpace)) != std::string_view::npos;
       text.remove_prefix(at + kHardSpace.size()))
    plain.append(text.substr(0, at)).append(" ");
  return plain.append(text);
}

// Whole rows, whose cells lie end to end in one text.
struct CsvReader::Piece {
  std::string text;
  std::vector<std::string_view> cells;
  std::vector<Row> rows;
  State state;

  Cells row(size_t at) const { return Cells(cells).subspan(rows[at].first_cell, rows[at].width); }
};

class CsvReader::Parser {
 public:
  Parser(ByteStream& text, char separator, std::string name) : stream_(text), name_(std::move(name)) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    csv_set_blk_size(&parser_, kCsvPieceBytes);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    ahead_.wait();
    csv_free(&parser_);
  }

  // At least one row, unless the text has ended. The piece after it is begun, in the memory of `spare`.
  std::unique_ptr<Piece> take(std::unique_ptr<Piece> spare) {
    ahead_.wait();
    if (failure_) std::rethrow_exception(failure_);
    if (!coming_) parse(*(coming_ = std::make_unique<Piece>()));
    std::unique_ptr<Piece> piece = std::move(coming_);
    if (piece->state.ended) return piece;
    coming_ = spare ? std::move(spare) : std::make_unique<Piece>();
    ahead_.run([this] {
      try {
        parse(*coming_);
      } catch (...) {
        failure_ = std::current_exception();
      }
    });
    return piece;
  }

 private:
  void parse(Piece& piece) {
    while (rows_.empty() && !state_.ended) read_more();
    const size_t whole_bytes = whole_cells_ == 0 ? 0 : cell_ends_[whole_cells_ - 1];
    piece.text.assign(text_, whole_bytes);
    piece.text.swap(text_);
    piece.cells.clear();
    for (size_t cell = 0, begin = 0; cell < whole_cells_; begin = cell_ends_[cell++])
      piece.cells.emplace_back(piece.text.data() + begin, cell_ends_[cell] - begin);
    cell_ends_.erase(cell_ends_.begin(), cell_ends_.begin() + std::exchange(whole_cells_, 0));
    for (size_t& end : cell_ends_) end -= whole_bytes;
    piece.rows.clear();
    piece.rows.swap(rows_);
    piece.state = state_;
  }

  static void on_cell(void* bytes, size_t size, void* self) {
    auto& it = *static_cast<Parser*>(self);
    const std::string_view cell(static_cast<const char*>(bytes), size);
    if (size > 0) it.may_have_hard_spaces_ ? it.text_.append(with_plain_spaces(cell)) : it.text_.append(cell);
    it.cell_ends_.push_back(it.text_.size());
  }

  static void on_row(int ending, void* self) {
    auto& it = *static_cast<Parser*>(self);
    const bool ends_pair = std::exchange(it.last_ending_, ending) == '\r' && ending == '\n';
    const size_t width = it.cell_ends_.size() - it.whole_cells_;
    it.bytes_since_row_ = 0;
    if (!ends_pair || width > 0) ++it.rows_parsed_;
    if (width > 0)
      it.rows_.push_back({it.whole_cells_, width, it.rows_parsed_, ending == '\r' || ending == '\n'});
    it.whole_cells_ += width;
  }

  void read_more() {
    const size_t got = stream_.read(buffer_);
    bytes_since_row_ += got;
    may_have_hard_spaces_ |= contains({buffer_.data(), got}, kHardSpace.substr(1));
    if (csv_parse(&parser_, buffer_.data(), got, on_cell, on_row, this) != got ||
        bytes_since_row_ > kLongestRow)
      throw Error(name_, "has a row of more than 16 MiB. Look for a quotation mark that is not closed.");
    if (cell_ends_.size() - whole_cells_ > kMostCells)
      throw Error(name_, "has a row of over a million cells. Check that its lines end.");
    state_ = {stream_.progress(), stream_.problem(), got < buffer_.size()};
    if (!state_.ended) return;
    csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
    state_.in_quotes = csv_fini(&parser_, on_cell, on_row, this) != 0;
  }

  ByteStream& stream_;
  std::string name_;
  csv_parser parser_{};
  std::string buffer_ = std::string(kCsvPieceBytes, '\0');
  std::string text_;
  std::vector<size_t> cell_ends_;
  size_t whole_cells_ = 0;  // Those of rows that have ended.
  std::vector<Row> rows_;
  int64_t rows_parsed_ = 0;
  int last_ending_ = 0;
  size_t bytes_since_row_ = 0;
  bool may_have_hard_spaces_ = false;
  State state_;
  std::unique_ptr<Piece> coming_;
  std::exception_ptr failure_;
  tbb::task_group_context uncancelled_{tbb::task_group_context::isolated};
  tbb::task_group ahead_{uncancelled_};
};

CsvReader::CsvReader(ByteStream& text, char separator, std::string name)
    : parser_(std::make_unique<Parser>(text, separator, std::move(name))) {}

CsvReader::~CsvReader() = default;

bool CsvReader::take_piece() {
  if (state_.ended) return false;
  state_ = pieces_.emplace_back(parser_->take(std::move(spare_)))->state;
  return true;
}

Cells CsvReader::ahead(size_t skipped) {
  size_t row = next_row_ + skipped;
  for (size_t piece = 0; piece < pieces_.size() || (piece <= kMostPiecesAhead && take_piece()); ++piece) {
    if (row < pieces_[piece]->rows.size()) return pieces_[piece]->row(row);
    row -= pieces_[piece]->rows.size();
  }
  return {};
}

Cells CsvReader::next() {
  while (pieces_.empty() || next_row_ == pieces_.front()->rows.size()) {
    if (!pieces_.empty()) {
      spare_ = std::move(pieces_.front());
      pieces_.pop_front();
      next_row_ = 0;
    }
    if (pieces_.empty() && !take_piece()) return {};
  }
  given_ = pieces_.front()->rows[next_row_];
  return pieces_.front()->row(next_row_++);
}

}  // namespace hindsight
