#pragma once

#include <map>

#include "analyzer/sql/event_tables.h"
#include "converters/exporters/file_sink.h"

namespace hindsight::tables {

// Counts the events that have a detail for which their table has no column.
class LostDetails {
 public:
  using Columns = std::vector<const sql::EventColumn*>;

  void count(const Columns& columns, const sql::Chunk& chunk, const Definitions& definitions);
  void add(const LostDetails& other);

  // Adds phrases such as "the cache configuration and launch type of 3 events".
  void describe(Exported& exported) const;

 private:
  template <class Plain>
  void count_members(const Columns& columns, const Column<Id>& ids, const Pool<Plain>& pool);

  std::map<std::string, int64_t> events_;  // By the detail, in words.
};

}  // namespace hindsight::tables
