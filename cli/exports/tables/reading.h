#pragma once

// Streams the tables of `hindsight sql` to a writer, and counts what they cannot hold.

#include "analyzer/sql/event_tables.h"
#include "analyzer/stats_tables.h"
#include "cli/exports/export.h"
#include "cli/exports/tables/lost_details.h"

namespace hindsight::tables {

struct Choice {
  std::vector<const sql::EventTable*> events;
  std::vector<std::string> facts;
  std::vector<const StatsTable*> stats;

  bool all = false;

  // No name, or "all", stands for every table but the unions. Throws Error for a name that the schema lacks.
  static Choice named(std::vector<std::string> names);

  void add_all_facts();
};

// The tables of `stats`, under their names in SQL.
std::vector<Table> summaries_of(Stats& stats, std::span<const StatsTable* const> which,
                                const std::vector<Origin>& origins);

// One batch as the tables show it. Texts are demangled and respelt. Chunks get their ids at the commit.
struct ShownBatch {
  Definitions definitions;
  std::vector<sql::Chunk> chunks;

  // Valid until `buffer` is next used. Empty for NULL.
  std::string_view text(const sql::EventColumn& column, int64_t code, std::string& buffer) const;
};

class Writer {
 public:
  virtual ~Writer() = default;

  // As for a Sink.
  virtual Sink::Commit consume(const ShownBatch& rows) = 0;
  virtual void end_origin(uint32_t /*origin*/) {}
};

// How a format holds a text that may be any bytes.
struct Spelling {
  std::string (*respell)(std::string_view);
  bool guards_formulas = false;
};

class TableReading final : private Sink {
 public:
  // Reads the times of all events, since a row's times count from the start of its origin. The chosen tables
  // of `stats` are made from the same reading.
  TableReading(const Reader& read, Choice choice, Spelling spelling);

  // Their facts are complete after `stream`.
  const std::vector<Origin>& origins() const { return origins_; }

  // Reads again, for the chosen tables of events and facts. The `others` get this reading too.
  void stream(Writer& writer, std::vector<Sink*> others = {});

  // The chosen tables of facts and of `stats`, under their names in SQL. They refer to this object.
  std::vector<Table> other_tables() const;

  Exported exported(bool wrote_stats) const;

 private:
  struct Tally;

  Needs needs() const override;
  Commit consume(const Batch& batch) override;
  void end_origin(uint32_t origin) override { writer_->end_origin(origin); }

  const Reader& read_;
  Spelling spelling_;
  std::vector<Origin> origins_;
  Choice choice_;
  Writer* writer_ = nullptr;
  Stats stats_;
  std::vector<Table> summaries_;
  std::array<std::vector<const sql::EventColumn*>, kKindCount> columns_;  // That hold each kind.
  std::vector<std::array<int64_t, kKindCount>> next_ids_;                 // By origin.
  LostDetails without_column_;
  int64_t respelt_ = 0;
  int64_t guarded_ = 0;
};

}  // namespace hindsight::tables
