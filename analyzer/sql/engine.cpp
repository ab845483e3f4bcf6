#include "analyzer/sql/engine.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <set>

#include "analyzer/sql/event_module.h"
#include "analyzer/sql/fact_tables.h"
#include "analyzer/sql/functions.h"
#include "analyzer/sql/mistakes.h"
#include "analyzer/sql/result.h"
#include "analyzer/sql/schema.h"
#include "analyzer/sql/statements.h"
#include "analyzer/stats_tables.h"

namespace hindsight::sql {
namespace {

constexpr int kStepsBetweenChecks = 20'000;

Error not_a_query() {
  return Error("only a query that reads is allowed: one that begins with SELECT, WITH or VALUES.");
}

void read_cell(sqlite3_value* value, Cell& cell) {
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
      cell = int64_t{sqlite3_value_int64(value)};
      break;
    case SQLITE_FLOAT:
      cell = sqlite3_value_double(value);
      break;
    case SQLITE_NULL:
      cell = Cell();
      break;
    default:
      cell = std::string(text_of(value));
  }
}

// Fit to be keys and headings: on one line, not empty, and distinct.
std::vector<std::string> column_names(sqlite3_stmt* statement) {
  std::vector<std::string> names;
  std::set<std::string> taken{""};
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    std::string given = sqlite3_column_name(statement, column);
    std::ranges::replace_if(
        given, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    std::string name = given;
    for (int use = 2; !taken.insert(name).second; ++use) name = fmt::format("{}_{}", given, use);
    names.push_back(name);
  }
  return names;
}

class StopSink final : public Sink {
 public:
  explicit StopSink(const std::stop_token& stop) : stop_(stop) {}
  Needs needs() const override { return {}; }
  Commit consume(const Batch&) override { return stop_.stop_requested() ? throw Cancelled() : Commit(); }

 private:
  const std::stop_token& stop_;
};

}  // namespace

class Engine::Connection {
 public:
  explicit Connection(Reader read) : read_(std::move(read)) {
    // Allocation statistics take a lock that all connections share, the importers' too.
    [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3* database = nullptr;
    const int status =
        sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    if (status != SQLITE_OK) throw Error("SQLite", sqlite3_errstr(status));
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    // Otherwise a misspelt "column" would silently be a text.
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    // Large sorts use helper threads. The JSON tables write to the schema on their first use.
    execute(database,
            "PRAGMA threads = 4; PRAGMA cache_size = -65536; SELECT * FROM json_each('[]'), json_tree('[]')");
    add_functions(database);
    events_.install(database);
    for (const Table& table : fact_tables(origins_)) {
      store_table(database_.get(), table.key, table);
      for (const Heading& heading : table.headings) {
        // Which ranks are one run depends on when they ran.
        if (heading.unit == Unit::nanoseconds || heading.key == "run")
          surveyed_columns_.emplace(table.key, heading.key);
      }
    }
    sqlite3_set_authorizer(database, authorize, this);
    sqlite3_progress_handler(
        database, kStepsBetweenChecks,
        [](void* self) {
          const Connection& connection = *static_cast<Connection*>(self);
          return static_cast<int>(!connection.trusted_ && connection.stop_.stop_requested());
        },
        this);
  }

  const std::vector<Origin>& origins() const { return origins_; }

  void load(const Demand& more, const std::stop_token& stop) {
    if (loaded_ && loaded_->covers(more)) return;
    Demand all = loaded_.value_or(Demand());
    all.needs.add(more.needs);
    all.survey |= more.survey;
    // What is held goes first, so that it is never in memory twice.
    loaded_.reset();
    events_.set_store(std::make_unique<EventStore>(Needs()));
    auto events = std::make_unique<EventStore>(all.needs);
    std::vector<Origin> origins = read({events.get()}, all.survey, stop);
    events->set_zeros(origins);
    events_.set_store(std::move(events));
    keep_facts(std::move(origins), all);
  }

  void run(const std::string& query, const RowReceiver& receiver, const std::stop_token& stop) {
    stop_ = stop;
    Statement statement = prepare(query);
    while (!loaded_ || !loaded_->covers(events_.demand)) {
      statement.reset();
      load(Demand(events_.demand), stop);
      statement = prepare(query);  // The plan depends on the tables' sizes.
    }
    receiver.columns(column_names(statement.get()));
    std::vector<Cell> cells(sqlite3_column_count(statement.get()));
    for (int status = 0;
         (status = untrusted([&] { return sqlite3_step(statement.get()); })) != SQLITE_DONE;) {
      if (stop.stop_requested()) throw Cancelled();
      if (status == SQLITE_NOMEM) throw std::bad_alloc();
      if (status == SQLITE_AUTH) throw not_a_query();
      if (status != SQLITE_ROW)
        throw Error(fmt::format("the query failed: {}.", sqlite3_errmsg(database_.get())));
      for (int column = 0; column < std::ssize(cells); ++column)
        read_cell(sqlite3_column_value(statement.get(), column), cells[column]);
      receiver.row(cells);
    }
  }

 private:
  static int authorize(void* self, int action, const char* first, const char* second, const char*,
                       const char*) {
    Connection& connection = *static_cast<Connection*>(self);
    if (connection.trusted_ || action == SQLITE_SELECT || action == SQLITE_RECURSIVE) return SQLITE_OK;
    if (action == SQLITE_READ) {
      connection.events_.demand.survey |=
          second != nullptr && connection.surveyed_columns_.contains({first, second});
      return SQLITE_OK;
    }
    // The library has no functions for files. These two would load code.
    const bool is_harmless = action == SQLITE_FUNCTION && sqlite3_stricmp(second, "load_extension") != 0 &&
                             sqlite3_stricmp(second, "fts3_tokenizer") != 0;
    connection.refused_ |= !is_harmless;
    return is_harmless ? SQLITE_OK : SQLITE_DENY;
  }

  template <class Call>
  int untrusted(Call call) {
    trusted_ = false;
    const int status = call();
    trusted_ = true;
    return status;
  }

  // Null if the text is wrong or holds no statement.
  Statement compile(const char* text, const char** rest = nullptr) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database_.get(), text, -1, &statement, rest);
    return {statement, sqlite3_finalize};
  }

  Statement prepare(const std::string& query) {
    Statement statement(nullptr, sqlite3_finalize);
    const char* rest = nullptr;
    const auto compiles = [&](const char* text, Statement& into) {
      return untrusted([&] {
               into = compile(text, &rest);
               return sqlite3_errcode(database_.get());
             }) == SQLITE_OK;
    };
    for (refused_ = false, events_.demand = {}; !compiles(query.c_str(), statement);) {
      if (stop_.stop_requested()) throw Cancelled();
      const std::string message = sqlite3_errmsg(database_.get());
      const int offset = sqlite3_error_offset(database_.get());
      if (refused_ || message.ends_with("may not be modified")) throw not_a_query();
      if (make_missing_summary(message)) continue;
      throw Error(explain_mistake(query, message, offset, [&](const std::string& table) {
        const Statement all = compile(("SELECT * FROM " + table).c_str());
        return all ? column_names(all.get()) : std::vector<std::string>();
      }));
    }
    if (!statement || sqlite3_stmt_readonly(statement.get()) == 0 ||
        sqlite3_column_count(statement.get()) == 0)
      throw not_a_query();
    if (sqlite3_bind_parameter_count(statement.get()) > 0)
      throw Error(
          "the query has a parameter, such as ? or $name, which nothing fills. Write the value in its "
          "place.");
    if (Statement next(nullptr, sqlite3_finalize); !compiles(rest, next) || next)
      throw Error("there is more after the query's semicolon. Give one statement at a time.");
    return statement;
  }

  // A table of `stats` is made when a query first names it.
  bool make_missing_summary(const std::string& message) {
    const auto wanted = std::ranges::find_if(declared_tables(), [&](const DeclaredTable& table) {
      return table.stats != nullptr &&
             sqlite3_stricmp(message.c_str(), ("no such table: " + table.name).c_str()) == 0;
    });
    if (wanted == declared_tables().end()) return false;
    Stats stats(std::array{wanted->stats}, {});
    std::vector<Origin> origins = read(stats.sinks(), false, stop_);
    store_table(database_.get(), wanted->name, stats.finish(origins).front());
    if (!loaded_) keep_facts(std::move(origins), {});
    return true;
  }

  std::vector<Origin> read(std::vector<Sink*> sinks, bool survey, const std::stop_token& stop) {
    StopSink stopper(stop);
    sinks.insert(sinks.begin(), &stopper);
    OriginSink origins(survey ? OriginSink::Depth::survey_events : OriginSink::Depth::facts_only);
    return read_(origins, std::move(sinks));
  }

  void keep_facts(std::vector<Origin> origins, const Demand& loaded) {
    origins_ = std::move(origins);
    for (const Table& table : fact_tables(origins_)) store_table(database_.get(), table.key, table);
    loaded_ = loaded;
  }

  Reader read_;
  EventModule events_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  std::vector<Origin> origins_;
  std::optional<Demand> loaded_;
  std::set<std::pair<std::string, std::string>> surveyed_columns_;  // Of facts, by table and name.
  std::stop_token stop_;
  bool trusted_ = true;  // False while SQLite works on the user's text.
  bool refused_ = false;
};

Engine::Engine(Reader read) : connection_(std::make_unique<Connection>(std::move(read))) {}
Engine::~Engine() = default;

void Engine::run(const std::string& query, const RowReceiver& receiver, const std::stop_token& stop) {
  connection_->run(query, receiver, stop);
}

Table Engine::table(const std::string& query, size_t kept_rows, const std::stop_token& stop) {
  const auto result = std::make_shared<Result>(kept_rows);
  run(query,
      {[&](const std::vector<std::string>& names) { result->set_columns(names); },
       [&](const std::vector<Cell>& cells) { result->add(cells); }},
      stop);
  return Result::as_table(result);
}

const std::vector<Origin>& Engine::origins() const { return connection_->origins(); }

}  // namespace hindsight::sql
