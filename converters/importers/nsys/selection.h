#pragma once

#include <set>
#include <string>

#include "converters/sqlite.h"

namespace hindsight::nsys {

// Builds the column list of a query. Exports differ by version, so any column may be absent.
class Selection {
 public:
  Selection(sqlite::Database& database, const std::string& table) : available_(database.columns(table)) {}

  // The column's place in each row, or kAbsent.
  int add(const std::string& name) {
    if (!available_.contains(name)) return sqlite::kAbsent;
    list_ += (count_ == 0 ? "" : ",") + sqlite::quoted(name);
    return count_++;
  }

  const std::string& list() const { return list_; }

 private:
  std::set<std::string> available_;
  std::string list_;
  int count_ = 0;
};

// Global ids pack a machine, a process and a thread into one number.
inline int64_t pid_of(int64_t global_id) { return global_id == -1 ? -1 : global_id >> 24 & 0xFFFFFF; }
inline int64_t tid_of(int64_t global_id) { return global_id == -1 ? -1 : global_id & 0xFFFFFF; }

}  // namespace hindsight::nsys
