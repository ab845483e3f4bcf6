#include "cli/exports/tables/lost_details.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/exports/export.h"
#include "formats/ascii.h"

namespace hindsight::tables {
namespace {

bool has_column(const LostDetails::Columns& columns, std::string_view name) {
  return std::ranges::any_of(columns, [&](const sql::EventColumn* it) { return it->name == name; });
}

bool has_field(const LostDetails::Columns& columns, Field field) {
  return std::ranges::any_of(
      columns, [&](const sql::EventColumn* it) { return std::ranges::count(it->fields, field) > 0; });
}

// Takes the schema's name for a field or a member.
std::string words_for_detail(std::string name) {
  static const std::map<std::string_view, std::string_view> kWords{
      {"attributes", "other arguments"},
      {"bytes", "size in bytes"},
      {"cache_config", "cache configuration"},
      {"carveout_percent", "shared memory carveout"},
      {"clock", "kind of clock"},
      {"correlation", "correlation id"},
      {"device", "GPU"},
      {"incarnation", "mark of a reused pid"},
      {"launch", "launch configuration"},
      {"local_total_bytes", "total local memory"},
      {"operation", "operator id"},
      {"pid", "process id"},
      {"reading", "value"},
      {"shared_config_bytes", "configured shared memory"},
      {"shared_opt_in", "shared memory opt-in"},
      {"start", "start time"},
      {"tid", "thread id"},
      {"transfer", "transfer kind"}};
  if (const auto found = kWords.find(name); found != kWords.end()) return std::string(found->second);
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string words_for_field(Kind kind, Field field) {
  if (field == hind::STATUS) return kind == hind::LOG ? "severity" : "return code";
  if (field != hind::OBJECT) return words_for_detail(lowered(hind::Field_Name(field)));
  switch (kind) {
    case hind::LOG:
      return "line number";
    case hind::MEMSET:
      return "fill value";
    case hind::OPERATOR:
      return "sequence number";
    default:
      return "address or event id";
  }
}

}  // namespace

// The members of tracks and launches have the names of their columns.
template <class Plain>
void LostDetails::count_members(const Columns& columns, const Column<Id>& ids, const Pool<Plain>& pool) {
  std::vector<int64_t> uses(pool.size());
  for (const Id id : ids.stored) ++uses[id];
  const Plain any{};
  for (const auto& member : members_of(any)) {
    if (has_column(columns, member.name)) continue;
    int64_t events = 0;
    for (Id id = 1; id < uses.size(); ++id) events += pool[id].*member.value == kMissing ? 0 : uses[id];
    if (events > 0) events_[words_for_detail(member.name)] += events;
  }
}

void LostDetails::count(const Columns& columns, const sql::Chunk& chunk, const Definitions& definitions) {
  const Events& events = chunk.events;
  for_each_column([&](Field field, auto member, auto) {
    const auto& column = events.*member;
    if (field == hind::TRACK) return count_members(columns, events.track, definitions.tracks);
    if (has_field(columns, field)) return;
    const int64_t holders =
        std::ranges::count_if(column.stored, [&](auto it) { return !column.is_default(it); });
    if (holders > 0) events_[words_for_field(chunk.kind, field)] += holders;
  });
  // A counter's launch is that of its kernel, which is counted.
  if (has_field(columns, hind::LAUNCH) && chunk.kind != hind::KERNEL_COUNTER)
    count_members(columns, events.launch, definitions.launches);
  if (has_column(columns, "duration_ns")) return;
  const int64_t lasting = std::ranges::count_if(events.duration.stored, [](int64_t it) { return it > 0; });
  if (lasting > 0) events_["duration"] += lasting;
}

void LostDetails::add(const LostDetails& other) {
  for (const auto& [detail, events] : other.events_) events_[detail] += events;
}

void LostDetails::describe(Exported& exported) const {
  std::map<int64_t, std::vector<std::string_view>, std::greater<>> by_count;
  for (const auto& [detail, events] : events_) by_count[events].push_back(detail);
  for (const auto& [events, details] : by_count) {
    const std::string start =
        fmt::format("the {}{}{} of ", fmt::join(details.begin(), details.end() - 1, ", "),
                    details.size() > 1 ? " and " : "", details.back());
    leave_out(exported, start, events, "event");
  }
}

}  // namespace hindsight::tables
