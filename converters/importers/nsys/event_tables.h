#pragma once

// How the rows of each event table become events.

#include <span>

#include "converters/importers/nsys/metadata.h"
#include "converters/importers/nsys/selection.h"
#include "formats/source.h"

namespace hindsight::nsys {

// What a table's reader works with while it fills one batch.
struct Reading {
  const Catalogue& catalogue;
  Selection& selection;
  std::function<bool(Field)> needs;
  Batch& batch;
};

struct EventTable {
  std::string name;
  std::vector<Kind> kinds;

  // Selects the columns that are needed, and returns what to do with each row.
  sqlite::RowVisitor (*prepare)(const Reading&);
};

std::span<const EventTable> event_tables();

}  // namespace hindsight::nsys
