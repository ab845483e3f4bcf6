#pragma once

// Incidents put in relation to each other: told once, dated, and tied to their first cause.

#include "analyzer/logs/scan.h"
#include "analyzer/logs/standing.h"
#include "analyzer/origins.h"

namespace hindsight::logs {

struct Episode : Incident {
  std::string host;
  Period period = Period::unknown;
  const Episode* fix = nullptr;    // The clue that shows it to be gone.
  const Episode* cause = nullptr;  // The first cause, if it follows from another.
  bool recorded = false;           // A recording holds it, whatever other logs do.
  Standing standing;

  bool is_outside() const { return standing.relation == Relation::outside; }
  bool is_clue() const { return rule->title.empty(); }
  bool is_xid() const { return rule->id.starts_with("xid-"); }

  // That of its problem.
  std::string id() const {
    return is_xid() ? "xid-" + key : rule->id.starts_with("sxid-") ? "sxid-" + key : std::string(rule->id);
  }
};

// One event is often in several logs, and becomes one episode. The result refers to `scan`.
std::deque<Episode> episodes_of(const Scan& scan, const std::vector<Origin>& origins);

// Whether nothing says that they are from different machines.
bool may_share_machine(const Episode& left, const Episode& right);

}  // namespace hindsight::logs
