#include "cli/exports/tables/reading.h"

#include <fmt/format.h>

#include <numeric>

#include "analyzer/names.h"
#include "analyzer/sql/fact_tables.h"
#include "analyzer/sql/schema.h"
#include "analyzer/units.h"
#include "cli/output/data_cells.h"
#include "formats/ascii.h"
#include "formats/error.h"

namespace hindsight::tables {
namespace {

template <class Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// Definitions whose texts are as a format shows them, under the same ids.
struct Respelling {
  Definitions definitions;
  std::vector<bool> texts;  // Whether each differs from its demangled self.
  std::vector<bool> attributes;

  Respelling(const Definitions& from, const Spelling& spelling)
      : definitions{{}, from.tracks, from.launches, from.transfers, from.attributes},
        texts(from.text.size()),
        attributes(from.attributes.size()) {
    std::string whole;
    for (Id id = 1; id < texts.size(); ++id) {
      std::string_view text = from.text[id];
      if (text.starts_with("_Z")) text = whole = demangled(text);
      const std::string shown = spelling.respell(text);
      texts[id] = shown.size() != text.size();
      definitions.text.append(shown);
    }
    if (std::ranges::count(texts, true) == 0) return;
    for (Id id = 1; id < attributes.size(); ++id) {
      attributes[id] = std::ranges::any_of(
          from.attributes[id], [&](const Attribute& it) { return texts[it.key] || texts[it.value]; });
    }
  }
};

}  // namespace

Choice Choice::named(std::vector<std::string> names) {
  if (names.empty()) names.emplace_back("all");
  Choice choice;
  for (const std::string& given : names) {
    std::string name = lowered(given);
    std::erase(name, ' ');
    choice.all |= name == "all";
    bool found = false;
    for (const sql::DeclaredTable& table : sql::declared_tables()) {
      if (name != table.name && name != "all") continue;
      found = true;
      const auto events = std::ranges::find(sql::event_tables(), table.name, &sql::EventTable::name);
      if (table.stats != nullptr) {
        add_once(choice.stats, table.stats);
      } else if (events == sql::event_tables().end()) {
        add_once(choice.facts, table.name);
      } else if (name != "all" || events->kinds.size() == 1) {
        add_once(choice.events, &*events);
      }
    }
    if (found) continue;
    std::vector<std::string_view> known;
    for (const sql::DeclaredTable& table : sql::declared_tables()) known.push_back(table.name);
    throw Error(
        fmt::format("--table: there is no table '{}'. Choose from: all, {}.", given, fmt::join(known, ", ")));
  }
  return choice;
}

void Choice::add_all_facts() {
  for (const Table& table : sql::fact_tables({})) add_once(facts, table.key);
}

std::string_view ShownBatch::text(const sql::EventColumn& column, int64_t code, std::string& buffer) const {
  if (code == sql::kNull) return {};
  return column.spell ? buffer = column.spell(definitions, code) : definitions.text[code];
}

std::vector<Table> summaries_of(Stats& stats, std::span<const StatsTable* const> which,
                                const std::vector<Origin>& origins) {
  std::vector<Table> tables = stats.finish(origins);
  for (size_t at = 0; at < tables.size(); ++at) tables[at].key = fmt::format("stats_{}", which[at]->key);
  return tables;
}

TableReading::TableReading(const Reader& read, Choice choice, Spelling spelling)
    : read_(read), spelling_(spelling), choice_(std::move(choice)), stats_(choice_.stats, {}) {
  for (const sql::EventTable* table : choice_.events) {
    for (const Kind kind : table->kinds) {
      for (const sql::EventColumn& column : table->columns) columns_[kind].push_back(&column);
    }
  }
  OriginSink survey(OriginSink::Depth::survey_events);
  origins_ = read(survey, stats_.sinks());
  summaries_ = summaries_of(stats_, choice_.stats, origins_);
  next_ids_.resize(origins_.size());
}

void TableReading::stream(Writer& writer, std::vector<Sink*> others) {
  if (choice_.events.empty() && choice_.facts.empty()) return;
  writer_ = &writer;
  others.push_back(this);
  OriginSink facts(OriginSink::Depth::facts_only);
  std::vector<Origin> again = read_(facts, std::move(others));
  for (size_t at = 0; at < std::min(again.size(), origins_.size()); ++at)
    origins_[at].facts = std::move(again[at].facts);
}

Needs TableReading::needs() const {
  // Damage and the names of threads come to light only where a source reads.
  if (!choice_.facts.empty()) return Needs::everything();
  Needs needs;
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    if (columns_[kind].empty()) continue;
    for_each_column([&](Field field, auto, auto) { needs.add(static_cast<Kind>(kind), {field}); });
  }
  return needs;
}

struct TableReading::Tally {
  LostDetails without_column;
  int64_t respelt = 0;
  int64_t guarded = 0;
};

Sink::Commit TableReading::consume(const Batch& batch) {
  if (batch.origin >= origins_.size())
    throw Error("an input grew while it was converted. Wait until its recording has ended.");
  Respelling shown(batch.definitions, spelling_);
  const auto rows = std::make_shared<ShownBatch>(ShownBatch{std::move(shown.definitions)});
  Tally tally;
  for (size_t number = 0; number < kKindCount; ++number) {
    const auto kind = static_cast<Kind>(number);
    const Events& events = batch[kind];
    if (events.rows == 0 || columns_[kind].empty()) continue;
    rows->chunks.push_back({kind, batch.origin, 0, origins_[batch.origin].zero(), events});
    tally.without_column.count(columns_[kind], rows->chunks.back(), batch.definitions);
    for (size_t row = 0; row < events.rows; ++row) {
      tally.respelt += shown.texts[events.name[row]] || shown.attributes[events.attributes[row]];
      tally.guarded +=
          spelling_.guards_formulas && looks_like_formula(rows->definitions.text[events.name[row]]);
    }
  }
  return [this, rows, tally, write = writer_->consume(*rows)] {
    for (sql::Chunk& chunk : rows->chunks) {
      int64_t& next_id = next_ids_[chunk.origin][chunk.kind];
      chunk.first_id = next_id;
      next_id += static_cast<int64_t>(chunk.events.rows);
    }
    without_column_.add(tally.without_column);
    respelt_ += tally.respelt;
    guarded_ += tally.guarded;
    write();
  };
}

std::vector<Table> TableReading::other_tables() const {
  std::vector<Table> tables;
  const std::vector<Table> facts = sql::fact_tables(origins_);
  for (const std::string& name : choice_.facts)
    tables.push_back(*std::ranges::find(facts, name, &Table::key));
  tables.insert(tables.end(), summaries_.begin(), summaries_.end());
  return tables;
}

Exported TableReading::exported(bool wrote_stats) const {
  Exported exported;
  int64_t unchosen = 0;
  for (size_t at = 0; at < origins_.size(); ++at) {
    exported.events += std::accumulate(next_ids_[at].begin(), next_ids_[at].end(), int64_t{0});
    for (size_t kind = 0; kind < kKindCount; ++kind)
      unchosen += columns_[kind].empty() ? origins_[at].events[kind] : 0;
  }
  leave_out(exported, "", unchosen, "event", " of other tables");

  without_column_.describe(exported);
  leave_out(exported, "unprintable bytes in the text of ", respelt_, "event",
            ", now spelt as \\xNN or \\uNNNN");
  leave_out(exported, "the exact name of ", guarded_, "event",
            ", which would be a formula without its leading '");

  std::vector<std::string> facts;
  for (const Table& table : sql::fact_tables(origins_)) {
    if (table.rows > 0 && std::ranges::count(choice_.facts, table.key) == 0)
      facts.push_back(fmt::format("{} ({})", table.key, count_text(table.rows)));
  }
  if (!facts.empty())
    exported.left_out.push_back(
        fmt::format("the rows of {}, unless --table names them", fmt::join(facts, ", ")));
  const Attached attached = attached_to(origins_);
  leave_out(exported, "", attached.files, "attached file");
  if (!wrote_stats)
    leave_out(exported, "the totals of ", attached.totals, "summary file",
              ", which only the stats_ tables hold");
  return exported;
}

}  // namespace hindsight::tables
