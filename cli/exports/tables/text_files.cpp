// CSV and JSON Lines, as one file or as a folder with files for each table, run and rank.

#include <fmt/format.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <deque>
#include <optional>

#include "cli/exports/tables/partitions.h"
#include "cli/exports/tables/row_format.h"
#include "cli/output/plain_text.h"
#include "formats/error.h"

namespace hindsight::tables {
namespace {

using sql::Chunk, sql::EventTable;
using Keys = std::vector<std::string>;

// Lines are made a piece at a time, since a batch of kernels with long names can come to a gigabyte.
constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr int kMostPiecesInFlight = 32;

Keys keys_of(const EventTable& table) {
  Keys keys;
  for (const sql::EventColumn& column : table.columns) keys.push_back(column.name);
  return keys;
}

Keys keys_of(const Table& table) {
  Keys keys;
  for (const Heading& heading : table.headings) keys.push_back(heading.key);
  return keys;
}

void add_keys(Keys& keys, const Keys& more) {
  for (const std::string& key : more) {
    if (!key.empty() && std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
}

// The files that lines go to.
class Files {
 public:
  Files(const Export& job, Syntax syntax, const std::vector<Origin>& origins)
      : destination_(job.destination), syntax_(syntax) {
    if (job.partition) partitions_.emplace(origins);
  }

  // Gives the one file its columns.
  void begin(Keys keys) {
    keys_ = std::move(keys);
    write_header(destination_.file(), keys_);
  }

  bool partitioned() const { return partitions_.has_value(); }
  int64_t origin_cell(size_t origin) const { return partitions_ ? partitions_->key(origin) : origin; }
  int64_t rank(size_t origin, int64_t pid) const {
    return partitions_ ? partitions_->rank(origin, pid) : kMissing;
  }

  Layout layout(std::string_view table, const Keys& keys) const {
    return {syntax_, file_keys(keys), table, keys};
  }

  File& file(const std::string& table, const Keys& keys, size_t origin, int64_t rank) {
    if (!partitions_) return destination_.file();
    const std::tuple place(origin, table, rank);
    if (const auto found = parts_.find(place); found != parts_.end()) return found->second;
    const std::string path = partitions_->path(table, origin, rank) + (syntax_.json ? ".jsonl" : ".csv");
    File& part = parts_.emplace(place, destination_.part(path)).first->second;
    write_header(part, file_keys(keys));
    return part;
  }

  void close(size_t origin) {
    parts_.erase(parts_.lower_bound({origin, "", INT64_MIN}),
                 parts_.lower_bound({origin + 1, "", INT64_MIN}));
  }

  std::string packed(std::string lines) const { return destination_.packed(std::move(lines)); }

 private:
  // A part leaves the run and the rank to its path, since readers refuse to be told twice.
  Keys file_keys(const Keys& table_keys) const {
    if (!partitions_) return keys_;
    Keys keys = table_keys;
    std::erase_if(keys, [](const std::string& key) { return key == "run" || key == "rank"; });
    return keys;
  }

  void write_header(File& file, const Keys& keys) const {
    if (!syntax_.json) file.write(packed(fmt::format("{}\n", fmt::join(keys, ","))));
  }

  Destination& destination_;
  Syntax syntax_;
  std::optional<Partitions> partitions_;
  Keys keys_;
  std::map<std::tuple<size_t, std::string, int64_t>, File> parts_;
};

// Rows that go to one file together.
struct Piece {
  const EventTable* table;
  const RowFormat* format;
  uint32_t origin;
  int64_t rank;
  std::vector<uint32_t> rows;
  size_t room = 0;
};

struct Pieces {
  std::deque<RowFormat> formats;
  std::deque<Piece> pieces;
};

class EventWriter final : public Writer {
 public:
  EventWriter(Syntax syntax, Files& files, const Choice& choice)
      : syntax_(syntax), files_(files), choice_(choice) {
    for (const EventTable* table : choice.events)
      layouts_.emplace(table, files.layout(table->name, keys_of(*table)));
  }

  Sink::Commit consume(const ShownBatch& rows) override {
    const auto made = std::make_shared<Pieces>();
    for (const Chunk& chunk : rows.chunks) {
      for (const EventTable* table : choice_.events) {
        if (std::ranges::count(table->kinds, chunk.kind) > 0) cut(*table, rows, chunk, *made);
      }
    }
    // A row's id is not known before the commit.
    return [this, made] { tbb::this_task_arena::isolate([&] { write(made->pieces); }); };
  }

  void end_origin(uint32_t origin) override { files_.close(origin); }

 private:
  void cut(const EventTable& table, const ShownBatch& rows, const Chunk& chunk, Pieces& made) const {
    const RowFormat& format = made.formats.emplace_back(syntax_, layouts_.at(&table), table, rows, chunk,
                                                        files_.origin_cell(chunk.origin));
    std::map<int64_t, Piece*> piece_of_rank;
    std::vector<std::pair<const int64_t, Piece*>*> of_track(rows.definitions.tracks.size());
    for (uint32_t row = 0; row < chunk.events.rows; ++row) {
      const Id track = chunk.events.track[row];
      if (of_track[track] == nullptr)
        of_track[track] =
            &*piece_of_rank.try_emplace(files_.rank(chunk.origin, rows.definitions.tracks[track].pid)).first;
      auto& [rank, piece] = *of_track[track];
      if (piece == nullptr || piece->room >= kPieceBytes)
        piece = &made.pieces.emplace_back(Piece{&table, &format, chunk.origin, rank});
      piece->rows.push_back(row);
      piece->room += format.room_for(row);
    }
  }

  void write(std::deque<Piece>& pieces) {
    using Packed = std::pair<Piece*, std::string>;
    auto next = pieces.begin();
    const auto take = [&](tbb::flow_control& control) -> Piece* {
      if (next != pieces.end()) return &*next++;
      control.stop();
      return nullptr;
    };
    const auto format = [&](Piece* piece) {
      std::string lines(piece->room, '\0');
      char* end = lines.data();
      for (const uint32_t row : piece->rows) end = piece->format->write(row, end);
      lines.resize(end - lines.data());
      return Packed(piece, files_.packed(std::move(lines)));
    };
    const auto save = [&](const Packed& packed) {
      const Piece& piece = *packed.first;
      files_.file(piece.table->name, keys_of(*piece.table), piece.origin, piece.rank).write(packed.second);
    };
    using tbb::filter_mode;
    tbb::parallel_pipeline(std::min(2 * tbb::this_task_arena::max_concurrency(), kMostPiecesInFlight),
                           tbb::make_filter<void, Piece*>(filter_mode::serial_in_order, take) &
                               tbb::make_filter<Piece*, Packed>(filter_mode::parallel, format) &
                               tbb::make_filter<Packed, void>(filter_mode::serial_in_order, save));
  }

  Syntax syntax_;
  Files& files_;
  const Choice& choice_;
  std::map<const EventTable*, Layout> layouts_;
};

// A table of facts, whose rows are in the order of their origins, or of `stats`.
void write_table(const Table& table, Syntax syntax, Files& files) {
  const Keys keys = keys_of(table);
  const Layout layout = files.layout(table.key, keys);
  const size_t pid_column = std::ranges::find(keys, "pid") - keys.begin();
  const auto number = [&](size_t row, size_t column) {
    const Cell cell = files.partitioned() && column < keys.size() ? table.at(row, column) : Cell();
    return std::holds_alternative<int64_t>(cell) ? std::get<int64_t>(cell) : kMissing;
  };
  std::map<int64_t, std::string> lines_of_rank;
  for (size_t row = 0; row < table.rows; ++row) {
    const int64_t origin = number(row, sql::kOriginColumn);
    std::string& lines = lines_of_rank[files.rank(origin, number(row, pid_column))];
    for (const auto& [before, column] : layout.slots) {
      const bool is_key = files.partitioned() && column == sql::kOriginColumn;
      syntax.append(is_key ? Cell(files.origin_cell(origin)) : table.at(row, column), lines += before);
    }
    lines += layout.after;
    const bool ends_origin = row + 1 == table.rows || number(row + 1, sql::kOriginColumn) != origin;
    if (!ends_origin && lines.size() < kPieceBytes) continue;
    for (auto& [rank, text] : std::exchange(lines_of_rank, {}))
      files.file(table.key, keys, origin, rank).write(files.packed(std::move(text)));
    if (ends_origin) files.close(origin);
  }
}

Choice choice_for(const Export& job) {
  Choice choice = Choice::named(job.tables);
  if (job.tables.empty() && !job.partition) {
    choice = {choice.events};
    for (const EventTable*& table : choice.events) table = &sql::whole_table(table->kinds.front());
  }
  if (!job.partition) return choice;
  if (!choice.all && !choice.stats.empty()) {
    throw Error(
        "the stats_ tables sum over runs and ranks, so --partition cannot divide them. Write them to one "
        "file.");
  }
  choice.stats.clear();
  // Nothing else says what an origin's key stands for, or that its rows are incomplete.
  choice.add_all_facts();
  return choice;
}

Keys keys_for(const Export& job, const Choice& choice, const std::vector<Table>& others) {
  Keys keys;
  if (!job.tables.empty() && choice.events.size() + others.size() > 1) keys.emplace_back(kTableKey);
  for (const EventTable* table : choice.events) add_keys(keys, keys_of(*table));
  for (const Table& table : others) add_keys(keys, keys_of(table));
  return keys;
}

Exported write_text(const Export& job, bool json) {
  const Syntax syntax{json, job.partition ? Formulas::keep : Formulas::guard};
  const Choice choice = choice_for(job);
  TableReading reading(job.read, choice, {json ? valid_utf8 : printable, !json && !job.partition});
  Files files(job, syntax, reading.origins());
  if (!job.partition) files.begin(keys_for(job, choice, reading.other_tables()));
  EventWriter writer(syntax, files, choice);
  reading.stream(writer);
  for (const Table& table : reading.other_tables()) write_table(table, syntax, files);
  return reading.exported(!choice.stats.empty());
}

Exported write_csv(const Export& job) { return write_text(job, false); }
Exported write_json_lines(const Export& job) { return write_text(job, true); }

}  // namespace
}  // namespace hindsight::tables

namespace hindsight {

const Exporter kCsvExporter{.extension = "csv",
                            .description = "A row for each event, or any of those tables",
                            .write = tables::write_csv,
                            .compresses = true,
                            .partitions = true,
                            .chooses_tables = true};

const Exporter kJsonLinesExporter{.extension = "jsonl",
                                  .description = "The same as JSON Lines",
                                  .write = tables::write_json_lines,
                                  .compresses = true,
                                  .partitions = true,
                                  .chooses_tables = true};

}  // namespace hindsight
