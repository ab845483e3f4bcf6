// SQLite. Each kind of event is a table `stored_NAME`, whose texts are ids in `stored_texts`. The tables of
// `hindsight sql` are views of those.

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "analyzer/sql/statements.h"
#include "analyzer/units.h"
#include "cli/exports/tables/reading.h"
#include "cli/output/plain_text.h"
#include "converters/exporters/own_exports.h"

namespace hindsight::tables {
namespace {

using sql::Chunk, sql::EventColumn, sql::EventTable, sql::kNull;
using Type = EventColumn::Type;

// The tables of `stats` take memory that grows with the input.
constexpr int64_t kMostEventsWithStats = 500'000;

// A text that comes again after this many others is stored again, which bounds the memory.
constexpr size_t kMostRememberedTexts = 1 << 17;
constexpr size_t kMostRememberedBytes = size_t{32} << 20;

constexpr size_t kRowsInStatement = 24;

// These are stored only where they are not start_ns plus the duration, or plus the origin's zero.
constexpr std::string_view kEnd = "end_ns";
constexpr std::string_view kClock = "clock_ns";

bool is_stored(const EventColumn& column) { return column.name != "kind"; }

std::string stored_name(Kind kind) { return "stored_" + sql::whole_table(kind).name; }

// A subquery, unlike a join, costs nothing to a query that does not name its column.
std::string view_cell(const EventColumn& column, Kind kind) {
  if (!is_stored(column))
    return fmt::format("CAST('{}' AS TEXT)", column.spell({}, column.read({}, {.kind = kind}, 0)));
  if (column.type == Type::text)
    return fmt::format("(SELECT text FROM stored_texts WHERE id = e.{})",
                       column.is_name() ? "name" : column.name);
  if (column.name != kEnd && column.name != kClock) return "e." + column.name;
  return fmt::format(
      "CAST(coalesce(e.{}, e.start_ns + {}) AS INTEGER)", column.name,
      column.name == kEnd ? "e.duration_ns" : "(SELECT zero_ns FROM origins WHERE origin = e.origin)");
}

std::string table_declaration(Kind kind) {
  std::vector<std::string> columns;
  for (const EventColumn& column : sql::whole_table(kind).columns) {
    if (is_stored(column))
      columns.push_back(column.name + (column.type == Type::real ? " REAL" : " INTEGER"));
  }
  return fmt::format("CREATE TABLE {}({})", stored_name(kind), fmt::join(columns, ", "));
}

// The comments are there for `.schema`.
std::string view_declaration(const EventTable& table) {
  std::string columns;
  for (const EventColumn& column : table.columns)
    columns += fmt::format("  {}{} -- {}\n", column.name, &column == &table.columns.back() ? "" : ",",
                           column.meaning);
  std::vector<std::string> selects;
  for (const Kind kind : table.kinds) {
    std::vector<std::string> cells;
    cells.reserve(table.columns.size());
    for (const EventColumn& column : table.columns) cells.push_back(view_cell(column, kind));
    selects.push_back(fmt::format("SELECT {} FROM {} e", fmt::join(cells, ", "), stored_name(kind)));
  }
  return fmt::format("CREATE VIEW {}( -- {}\n{}) AS {}", table.name, table.meaning, columns,
                     fmt::join(selects, "\nUNION ALL "));
}

// One column of a chunk. Most are decided by a name, a track or a launch, and are held once for each of
// those: a cell for every row would take 200 bytes a kernel, and several batches wait to be stored.
struct Cells {
  const EventColumn* column;
  const Column<Id>* ids;        // Null if there is a value for each row.
  std::vector<int64_t> values;  // A text is a place in the batch's texts, and an id counts from 0.

  Cells(const Definitions& definitions, const Chunk& chunk, const EventColumn& of)
      : column(&of), ids(of.deciding_ids(chunk.events)) {
    const size_t places = ids == nullptr        ? chunk.events.rows
                          : ids->stored.empty() ? 1
                                                : std::ranges::max(ids->stored) + 1;
    values.assign(places, kNull);
    std::vector<bool> is_read(ids == nullptr ? 0 : places);
    for (size_t row = 0; row < chunk.events.rows; ++row) {
      if (ids != nullptr) {
        if (is_read[(*ids)[row]]) continue;
        is_read[(*ids)[row]] = true;
      }
      values[place_of(row)] = of.read(definitions, chunk, row);
    }
  }

  size_t place_of(size_t row) const { return ids == nullptr ? row : (*ids)[row]; }
  int64_t operator[](size_t row) const { return values[place_of(row)]; }
};

// The cells of a chunk as they are stored, without the columns that are NULL throughout.
struct Block {
  const Chunk* chunk;
  std::vector<Cells> columns;
};

struct Blocks {
  std::vector<Block> blocks;
  TextPool texts;
  std::vector<uint64_t> hashes{0};

  explicit Blocks(const ShownBatch& rows) {
    for (const Chunk& chunk : rows.chunks) {
      Block& block = blocks.emplace_back(Block{&chunk});
      for (const EventColumn& column : sql::whole_table(chunk.kind).columns) {
        if (!is_stored(column)) continue;
        Cells cells(rows.definitions, chunk, column);
        if (column.type == Type::text) number_texts(rows, column, cells.values);
        if (column.name == kEnd || column.name == kClock) drop_sums(block, column, cells.values);
        if (std::ranges::any_of(cells.values, [](int64_t it) { return it != kNull; }))
          block.columns.push_back(std::move(cells));
      }
    }
  }

  void number_texts(const ShownBatch& rows, const EventColumn& column, std::vector<int64_t>& values) {
    std::vector<int64_t> places(std::max<int64_t>(std::ranges::max(values), 0) + 1);
    std::string buffer;
    for (int64_t& value : values) {
      if (value == kNull) continue;
      int64_t& place = places[value];
      if (place == 0) {
        const std::string_view text = rows.text(column, value, buffer);
        place = text.empty() ? kNull : texts.append(text);
        if (!text.empty()) hashes.push_back(hash_bytes(text));
      }
      value = place;
    }
  }

  static void drop_sums(const Block& block, const EventColumn& column, std::vector<int64_t>& values) {
    const auto starts =
        std::ranges::find(block.columns, "start_ns", [](const auto& it) { return it.column->name; });
    if (starts == block.columns.end()) return;
    for (size_t row = 0; row < values.size(); ++row) {
      const int64_t more = column.name == kEnd ? block.chunk->events.duration[row] : block.chunk->zero;
      int64_t sum = 0;
      if (starts->values[row] != kNull && !__builtin_add_overflow(starts->values[row], more, &sum) &&
          sum == values[row])
        values[row] = kNull;
    }
  }
};

class DatabaseWriter final : public Writer {
 public:
  DatabaseWriter(const std::string& path, bool large) {
    sqlite3* database = nullptr;
    sqlite3_open_v2(path.c_str(), &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    if (sqlite3_errcode(database) != SQLITE_OK) throw sql::Failure(database);
    // A file that is not finished is thrown away, so it needs no journal.
    execute(
        fmt::format("PRAGMA page_size = {}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA application_id = {}; BEGIN;"
                    "CREATE TABLE stored_texts(id INTEGER PRIMARY KEY, text TEXT)",
                    large ? 32768 : 4096, kDatabaseMark));
  }

  // A view is there if all of its kinds are.
  void declare(const std::vector<const EventTable*>& kinds) {
    for (const EventTable* table : kinds) execute(table_declaration(table->kinds.front()));
    const auto is_there = [&](Kind kind) { return std::ranges::count(kinds, &sql::whole_table(kind)) > 0; };
    for (const EventTable& table : sql::event_tables()) {
      if (std::ranges::all_of(table.kinds, is_there)) execute(view_declaration(table));
    }
  }

  Sink::Commit consume(const ShownBatch& rows) override {
    return [this, made = std::make_shared<Blocks>(rows)] {
      const std::vector<int64_t> text_ids = store_texts(*made);
      for (const Block& block : made->blocks) store(block, text_ids);
    };
  }

  void add(std::vector<Table> tables) {
    for (Table& table : tables) {
      table.at = [at = table.at](size_t row, size_t column) {
        Cell cell = at(row, column);
        if (auto* text = std::get_if<std::string>(&cell)) *text = valid_utf8(*text);
        if (auto* list = std::get_if<std::vector<std::string>>(&cell))
          std::ranges::transform(*list, list->begin(), valid_utf8);
        return cell;
      };
      sql::store_table(database_.get(), table.key, table);
    }
  }

  void finish() { execute("CREATE INDEX stored_zeros ON origins(origin, zero_ns); COMMIT"); }

 private:
  void execute(const std::string& statements) { sql::execute(database_.get(), statements); }

  // Many rows to a statement cost less than one. Calls bind(statement, first place, row) for each.
  template <class Bind>
  void insert(const std::string& into, size_t columns, size_t rows, Bind bind) {
    constexpr size_t kMostStatements = 256;
    if (statements_.size() > kMostStatements) statements_.clear();
    size_t row = 0;
    for (const size_t step : {kRowsInStatement, size_t{1}}) {
      if (row + step > rows) continue;
      sql::Statement& statement =
          statements_.try_emplace({into, step}, nullptr, sqlite3_finalize).first->second;
      if (!statement) statement = sql::prepare_insert(database_.get(), into, columns, step);
      for (; row + step <= rows; row += step) {
        for (size_t at = 0; at < step; ++at)
          bind(statement.get(), static_cast<int>(1 + at * columns), row + at);
        sql::run_insert(statement.get());
      }
    }
  }

  // Gives the id of each. SQLite numbers the rows as the pool does.
  std::vector<int64_t> store_texts(const Blocks& made) {
    if (remembered_.size() > kMostRememberedTexts || remembered_.total_bytes() > kMostRememberedBytes) {
      forgotten_ += static_cast<int64_t>(remembered_.size()) - 1;
      remembered_.clear();
    }
    const size_t known = remembered_.size();
    std::vector<int64_t> ids(made.texts.size());
    for (Id at = 1; at < ids.size(); ++at)
      ids[at] = forgotten_ + remembered_.intern(made.texts[at], made.hashes[at]);
    insert("stored_texts(text)", 1, remembered_.size() - known,
           [&](sqlite3_stmt* statement, int place, size_t row) {
             const std::string_view text = remembered_[known + row];
             sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
           });
    return ids;
  }

  void store(const Block& block, const std::vector<int64_t>& text_ids) {
    std::vector<std::string_view> names;
    std::vector<int64_t> offsets;
    for (const Cells& cells : block.columns) {
      names.push_back(cells.column->name);
      offsets.push_back(cells.column->name == "id" ? block.chunk->first_id : 0);
    }
    const std::string into = fmt::format("{}({})", stored_name(block.chunk->kind), fmt::join(names, ", "));
    const size_t rows = block.chunk->events.rows;
    insert(into, names.size(), rows, [&](sqlite3_stmt* statement, int place, size_t row) {
      for (size_t at = 0; at < offsets.size(); ++at, ++place) {
        const int64_t value = block.columns[at][row];
        // A place stays bound from one run of a statement to the next.
        const bool is_rerun = row >= kRowsInStatement && row < rows - rows % kRowsInStatement;
        if (is_rerun && value == block.columns[at][row - kRowsInStatement]) continue;
        const Type type = block.columns[at].column->type;
        if (value == kNull) {
          sqlite3_bind_null(statement, place);
        } else if (type == Type::real) {
          sqlite3_bind_double(statement, place, std::bit_cast<double>(value));
        } else {
          sqlite3_bind_int64(statement, place, type == Type::text ? text_ids[value] : value + offsets[at]);
        }
      }
    });
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  std::map<std::pair<std::string, size_t>, sql::Statement> statements_;
  TextPool remembered_;
  int64_t forgotten_ = 0;
};

std::vector<const EventTable*> whole_tables_for(const std::vector<const EventTable*>& chosen) {
  std::vector<const EventTable*> whole;
  for (const Kind kind : sql::event_tables().back().kinds) {
    const auto holds = [&](const EventTable* it) { return std::ranges::count(it->kinds, kind) > 0; };
    if (std::ranges::any_of(chosen, holds)) whole.push_back(&sql::whole_table(kind));
  }
  return whole;
}

Exported write_sqlite(const Export& job) try {
  const std::string& path = job.destination.path();
  Choice choice = Choice::named(job.tables);
  choice.events = whole_tables_for(choice.events);
  choice.add_all_facts();

  // Whether the input is small enough for them is known only after the first reading.
  std::vector<const StatsTable*> wanted = std::exchange(choice.stats, {});
  TableReading reading(job.read, choice, {valid_utf8});
  int64_t events = 0;
  for (const Origin& origin : reading.origins()) events += origin.event_count();
  const bool large = events > kMostEventsWithStats;
  const bool drops_stats = large && job.tables.empty();
  if (drops_stats) wanted.clear();

  DatabaseWriter writer(path, large);
  writer.declare(choice.events);
  Stats stats(wanted, {});
  reading.stream(writer, stats.sinks());
  writer.add(reading.other_tables());
  writer.add(summaries_of(stats, wanted, reading.origins()));
  writer.finish();

  Exported exported = reading.exported(!wanted.empty());
  if (drops_stats) {
    exported.left_out.push_back(
        fmt::format("the stats_ tables, as there are more than {} (--table all adds them)",
                    counted(kMostEventsWithStats, "event")));
  }
  return exported;
} catch (const sql::Failure& failure) {
  throw Error(job.destination.file().name(),
              fmt::format("cannot be written: {}. Free some space or choose another place.", failure.what()));
}

}  // namespace
}  // namespace hindsight::tables

namespace hindsight {

const Exporter kSqliteExporter{.extension = "sqlite",
                               .description = "A database with the tables of `hindsight sql`",
                               .write = tables::write_sqlite,
                               .chooses_tables = true};

}  // namespace hindsight
