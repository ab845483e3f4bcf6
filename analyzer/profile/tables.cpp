#include "analyzer/profile/tables.h"

#include "analyzer/timeline/timeline_sink.h"

namespace hindsight {
namespace {

using enum Importance;
using Columns = std::vector<ColumnOf<size_t>>;

Cell share(int64_t part, int64_t whole) { return whole > 0 ? Cell(1.0 * part / whole) : Cell(); }

// Builds tables whose rows are places in one of the profile's lists.
class Tables {
 public:
  Tables(Profile& profile, const std::vector<Origin>& origins) : profile_(profile), origins_(origins) {}

  Table breakdown() const {
    const auto time = [this](const Heading& heading, auto value) {
      return of_lane(heading, [value](const LaneProfile& it) { return std::invoke(value, it.breakdown); });
    };
    const auto of_span = [this](const Heading& heading, auto value) {
      return of_lane(heading, [value](const LaneProfile& it) {
        return share(std::invoke(value, it.breakdown), it.breakdown.span.length());
      });
    };
    const auto idle = [](const Breakdown& it) { return it.idle.total(); };
    const bool communicates = std::ranges::any_of(
        profile_.lanes, [](const LaneProfile& it) { return it.breakdown.communication > 0; });
    const auto if_communicates = [&](Importance importance) { return communicates ? importance : data_only; };
    return by_lane(
        "breakdown", "Where the GPU's time went", &LaneProfile::has_work,
        {time({"span_ns", "Span", Unit::nanoseconds}, [](const Breakdown& it) { return it.span.length(); }),
         time({"compute_ns", "Compute", Unit::nanoseconds}, &Breakdown::compute),
         of_span({"compute_share", "Share", Unit::fraction, high}, &Breakdown::compute),
         time({"communication_ns", "Communication", Unit::nanoseconds, if_communicates(medium)},
              &Breakdown::communication),
         time({"exposed_communication_ns", "Comm. exposed", Unit::nanoseconds, if_communicates(essential)},
              &Breakdown::exposed_communication),
         time({"overlapped_communication_ns", "", Unit::nanoseconds, data_only},
              [](const Breakdown& it) { return it.communication - it.exposed_communication; }),
         time({"copy_ns", "Copies", Unit::nanoseconds, medium}, &Breakdown::copy),
         time({"exposed_copy_ns", "Copies exposed", Unit::nanoseconds, high}, &Breakdown::exposed_copy),
         time({"idle_ns", "Idle", Unit::nanoseconds}, idle),
         of_span({"idle_share", "Share", Unit::fraction, high}, idle)});
  }

  Table idle() const {
    struct Group {
      const char* key;
      const char* label;
      std::vector<Cause> causes;
    };
    static const std::vector<Group> kGroups{
        {"host_late_ns", "Host late", {Cause::host, Cause::launch_call, Cause::copy_call, Cause::other_call}},
        {"input_ns", "Input", {Cause::input}},
        {"synchronisation_ns", "Synchronisation", {Cause::wait_call, Cause::after_wait}},
        {"allocation_ns", "Allocation", {Cause::allocation}},
        {"loading_ns", "JIT, loading", {Cause::loading}},
        {"profiler_ns", "Profiler", {Cause::profiler}},
        {"stream_wait_ns", "Other stream", {Cause::stream_wait}},
        {"queued_ns", "Queued", {Cause::queued}},
        {"unknown_ns", "Unknown", {Cause::unknown}}};
    Columns columns{of_lane({"idle_ns", "Idle", Unit::nanoseconds},
                            [](const LaneProfile& it) { return it.breakdown.idle.total(); })};
    for (const Group& group : kGroups) {
      const auto time = [&group](const LaneProfile& lane) {
        int64_t sum = 0;
        for (const Cause cause : group.causes) sum += lane.breakdown.idle[cause];
        return sum;
      };
      const bool occurs =
          std::ranges::any_of(profile_.lanes, [&](const LaneProfile& it) { return time(it) > 0; });
      const bool matters = std::ranges::any_of(
          profile_.lanes, [&](const LaneProfile& it) { return time(it) > it.breakdown.idle.total() / 20; });
      columns.push_back(of_lane({group.key, group.label, Unit::nanoseconds,
                                 matters  ? essential
                                 : occurs ? medium
                                          : data_only},
                                time));
    }
    return by_lane("idle", "Why the GPU was idle", &LaneProfile::has_work, std::move(columns));
  }

  Table step_summary() const {
    const auto of_steps = [this](const Heading& heading, auto value) {
      return of_lane(heading, [value](const LaneProfile& it) { return std::invoke(value, it.steps); });
    };
    static constexpr std::array kSources{"", "profiler steps", "repeated range", "repeating kernels"};
    return by_lane(
        "step_summary", "Steps", [](const LaneProfile& it) { return it.steps.count > 0; },
        {of_steps(
             {"source", "Found by", Unit::text, high},
             [](const StepSummary& it) { return std::string(kSources[static_cast<size_t>(it.source)]); }),
         of_steps({"name", "Name", Unit::symbol, low}, &StepSummary::name),
         of_steps({"count", "Steps", Unit::count}, &StepSummary::count),
         of_steps({"warm_up", "Warm-up", Unit::count, high}, &StepSummary::warm_up_count),
         of_steps({"warm_up_excess_ns", "", Unit::nanoseconds, data_only}, &StepSummary::warm_up_excess),
         of_steps({"median_ns", "Steady median", Unit::nanoseconds},
                  [](const StepSummary& it) { return it.steady.median; }),
         of_steps({"mean_ns", "", Unit::nanoseconds, data_only},
                  [](const StepSummary& it) { return it.steady.mean(); }),
         of_steps({"min_ns", "Min", Unit::nanoseconds, medium},
                  [](const StepSummary& it) { return it.steady.min; }),
         of_steps({"max_ns", "Max", Unit::nanoseconds, medium},
                  [](const StepSummary& it) { return it.steady.max; }),
         of_steps({"outliers", "Outliers", Unit::count, high}, &StepSummary::outliers)});
  }

  Table steps() const {
    const std::vector<StepRow>& rows = profile_.steps;
    const auto of_step = [&](Heading heading, auto value) {
      return ColumnOf<size_t>{std::move(heading),
                              [&rows, value](size_t at) { return Cell(std::invoke(value, rows[at])); }};
    };
    const auto if_gpu = [&lanes = profile_.lanes](int64_t StepRow::*value) {
      return
          [&lanes, value](const StepRow& it) { return lanes[it.lane].has_work ? Cell(it.*value) : Cell(); };
    };
    Columns columns = lane_columns([&rows](size_t at) { return rows[at].lane; });
    columns.insert(columns.end(),
                   {of_step({"step", "Step", Unit::identifier}, &StepRow::number),
                    of_step({"phase", "Phase"}, [](const StepRow& it) { return std::string(it.phase); }),
                    of_step({"start_ns", "Start", Unit::nanoseconds, medium}, &StepRow::start),
                    of_step({"duration_ns", "Duration", Unit::nanoseconds}, &StepRow::length),
                    of_step({"busy_ns", "GPU busy", Unit::nanoseconds, high}, if_gpu(&StepRow::busy)),
                    of_step({"launches", "Launches", Unit::count, high}, if_gpu(&StepRow::launches)),
                    of_step({"remark", "What was different", Unit::sentence, high},
                            [](const StepRow& it) { return text_or_unknown(it.remark); })});
    return of_places("steps", "Each step", all_places(rows.size()), std::move(columns));
  }

  Table launches() const {
    const auto timing = [this](const Heading& heading, Distribution LaunchQueue::*which, auto value) {
      return of_lane(heading, [=](const LaneProfile& it) {
        return (it.queue.*which).count > 0 ? Cell(std::invoke(value, it.queue.*which)) : Cell();
      });
    };
    return by_lane(
        "launches", "Launch latency and queue depth",
        [](const LaneProfile& it) { return it.queue.delay.count > 0; },
        {timing({"count", "Launches", Unit::count}, &LaunchQueue::delay, &Distribution::count),
         timing({"call_median_ns", "Call", Unit::nanoseconds, high}, &LaunchQueue::call,
                &Distribution::median),
         timing({"latency_median_ns", "Latency", Unit::nanoseconds}, &LaunchQueue::latency,
                &Distribution::median),
         timing({"delay_median_ns", "In queue", Unit::nanoseconds}, &LaunchQueue::delay,
                &Distribution::median),
         timing({"delay_p95_ns", "p95", Unit::nanoseconds, medium}, &LaunchQueue::delay, &Distribution::p95),
         timing({"delay_max_ns", "Max", Unit::nanoseconds, low}, &LaunchQueue::delay, &Distribution::max),
         of_lane({"mean_depth", "Mean depth", Unit::count, high},
                 [](const LaneProfile& it) { return it.queue.mean_depth; }),
         of_lane({"max_depth", "Deepest", Unit::count, high},
                 [](const LaneProfile& it) { return it.queue.most_depth; })});
  }

  Table memory() const {
    const auto peak = [this](const Heading& heading, std::optional<Peak> MemoryPeaks::*which,
                             int64_t Peak::*value) {
      return of_lane(heading, [=](const LaneProfile& it) {
        return it.memory.*which ? Cell((*(it.memory.*which)).*value) : Cell();
      });
    };
    return by_lane(
        "memory", "Memory high-water mark",
        [](const LaneProfile& it) { return it.memory.allocated || it.memory.pinned || it.memory.used; },
        {peak({"allocated_bytes", "Allocated while recorded", Unit::bytes}, &MemoryPeaks::allocated,
              &Peak::bytes),
         peak({"allocated_at_ns", "At", Unit::nanoseconds, medium}, &MemoryPeaks::allocated, &Peak::time),
         peak({"pinned_bytes", "Pinned on the host", Unit::bytes, medium}, &MemoryPeaks::pinned,
              &Peak::bytes),
         peak({"used_bytes", "Used by all", Unit::bytes}, &MemoryPeaks::used, &Peak::bytes),
         peak({"used_at_ns", "At", Unit::nanoseconds, medium}, &MemoryPeaks::used, &Peak::time),
         of_lane({"capacity_bytes", "Capacity", Unit::bytes, high},
                 [](const LaneProfile& it) { return cell(it.memory.capacity); })});
  }

  Table critical_path() const {
    using Link = std::pair<PathKey, PathTotals>;
    const auto links = std::make_shared<std::vector<Link>>(profile_.path.begin(), profile_.path.end());
    std::ranges::stable_sort(*links, std::greater(), [](const Link& it) { return it.second.time; });
    int64_t total = 0;
    for (const Link& link : *links) total = saturating_sum(total, link.second.time);
    const auto of_link = [&](Heading heading, auto value) {
      return ColumnOf<size_t>{std::move(heading), [links, value](size_t at) {
                                return Cell(value((*links)[at].first, (*links)[at].second));
                              }};
    };
    const auto text = [&names = profile_.names](Id id) { return text_or_unknown(std::string(names[id])); };
    return of_places(
        "critical_path", profile_.lanes.size() > 1 ? "Critical path, summed over the GPUs" : "Critical path",
        all_places(links->size()),
        {of_link({"cause", "", Unit::text, data_only},
                 [](PathKey it, PathTotals) { return std::string(cause_key(it.cause)); }),
         of_link({"", "Spent on"}, [](PathKey it, PathTotals) { return std::string(cause_text(it.cause)); }),
         of_link({"name", "Name", Unit::symbol}, [=](PathKey it, PathTotals) { return text(it.name); }),
         of_link({"range", "Inside", Unit::text, high},
                 [=](PathKey it, PathTotals) { return text(it.scope); }),
         of_link({"count", "Count", Unit::count, low}, [](PathKey, PathTotals it) { return it.count; }),
         of_link({"total_ns", "Time", Unit::nanoseconds}, [](PathKey, PathTotals it) { return it.time; }),
         of_link({"share", "Share", Unit::fraction},
                 [=](PathKey, PathTotals it) { return share(it.time, total); })});
  }

  Table ranks() const {
    const std::vector<RankStanding>& standings = profile_.collectives.standings;
    const auto of_rank = [&](Heading heading, auto value) {
      return ColumnOf<size_t>{std::move(heading), [&standings, value](size_t at) {
                                return Cell(std::invoke(value, standings[at]));
                              }};
    };
    std::vector<size_t> places = all_places(standings.size());
    std::erase_if(places, [&](size_t at) { return standings[at].matched == 0; });
    std::ranges::stable_sort(places, std::greater(), [&](size_t at) { return standings[at].held_up; });
    Columns columns = lane_columns(std::identity());
    columns.insert(
        columns.end(),
        {of_rank({"collectives", "Collectives", Unit::count, medium}, &RankStanding::collectives),
         of_rank({"matched", "Matched", Unit::count, medium}, &RankStanding::matched),
         of_rank({"collective_ns", "Time in them", Unit::nanoseconds, low}, &RankStanding::in_collectives),
         of_rank({"last_in", "Last in", Unit::count, high}, &RankStanding::last_in),
         of_rank({"held_up_ns", "Held others up", Unit::nanoseconds}, &RankStanding::held_up),
         of_rank({"clock_offset_ns", "Clock offset", Unit::nanoseconds_change, high},
                 [](const RankStanding& it) { return cell(it.clock_offset); }),
         of_rank({"clock_uncertainty_ns", "Within", Unit::nanoseconds, high},
                 [](const RankStanding& it) { return cell(it.clock_uncertainty); })});
    return of_places("ranks", "Ranks", std::move(places), std::move(columns));
  }

  Table collectives() const {
    using Totals = CollectiveTotals;
    const auto last = [&profile = profile_, &origins = origins_](const Totals& it) {
      return profile.lane_text(it.most_often_last, origins);
    };
    return table_of<Totals>(
        "collectives", "Collectives matched across ranks", profile_.collectives.totals,
        {{{"name", "Name", Unit::symbol}, [](const Totals& it) { return it.name; }},
         {{"ranks", "Ranks", Unit::count, medium}, [](const Totals& it) { return it.ranks; }},
         {{"count", "Count", Unit::count, high}, [](const Totals& it) { return it.count; }},
         {{"transfer_ns", "Transfer", Unit::nanoseconds}, [](const Totals& it) { return it.transfer; }},
         {{"waiting_ns", "Waiting", Unit::nanoseconds}, [](const Totals& it) { return it.waiting; }},
         {{"longest_wait_ns", "Longest wait", Unit::nanoseconds, medium},
          [](const Totals& it) { return it.longest_wait; }},
         {{"most_often_last", "Most often last", Unit::text, high}, last}});
  }

 private:
  static std::vector<size_t> all_places(size_t count) {
    std::vector<size_t> places(count);
    std::iota(places.begin(), places.end(), 0);
    return places;
  }

  static Table of_places(std::string key, std::string title, std::vector<size_t> places, Columns columns) {
    const auto rows = std::make_shared<std::vector<size_t>>(std::move(places));
    Table table = table_of(std::move(key), std::move(title), *rows, std::move(columns));
    table.at = [rows, at = std::move(table.at)](size_t row, size_t column) { return at(row, column); };
    return table;
  }

  ColumnOf<size_t> of_lane(Heading heading, std::function<Cell(const LaneProfile&)> value) const {
    return {std::move(heading),
            [&lanes = profile_.lanes, value = std::move(value)](size_t at) { return value(lanes[at]); }};
  }

  Columns lane_columns(const std::function<size_t(size_t)>& lane_of) const {
    const std::vector<LaneProfile>& lanes = profile_.lanes;
    const auto differ = [&](auto key) {
      return std::ranges::any_of(lanes, [&](const LaneProfile& it) { return it.*key != lanes.front().*key; });
    };
    const std::vector<RankStanding>& standings = profile_.collectives.standings;
    const bool by_rank = differ(&LaneProfile::rank);
    const bool one_job = std::ranges::all_of(standings, [](const RankStanding& it) { return it.job == 0; });
    const auto lane = [&lanes, lane_of](size_t at) -> const LaneProfile& { return lanes[lane_of(at)]; };
    return {{{"rank", "Rank", Unit::identifier, by_rank ? essential : data_only},
             [=](size_t at) { return cell(lane(at).rank); }},
            {{"file", "File", Unit::path,
              differ(&LaneProfile::origin) ? by_rank && one_job ? low : essential : data_only},
             [lane, &origins = origins_](size_t at) { return origins[lane(at).origin].file; }},
            {{"pid", "Process", Unit::identifier,
              differ(&LaneProfile::pid) && !by_rank && !differ(&LaneProfile::origin) ? high : data_only},
             [=](size_t at) { return count_cell(lane(at).pid); }},
            {{"device", "GPU", Unit::identifier, by_rank ? medium : essential},
             [=](size_t at) { return count_cell(lane(at).ordinal); }}};
  }

  Table by_lane(std::string key, std::string title, const std::function<bool(const LaneProfile&)>& applies,
                Columns own) const {
    const std::vector<LaneProfile>& lanes = profile_.lanes;
    std::vector<size_t> places = all_places(lanes.size());
    std::erase_if(places, [&](size_t at) { return !applies(lanes[at]); });
    std::ranges::stable_sort(places, {}, [&](size_t at) {
      return std::pair(profile_.collectives.standings[at].job, lanes[at].rank);
    });
    Columns columns = lane_columns(std::identity());
    std::ranges::move(own, std::back_inserter(columns));
    return of_places(std::move(key), std::move(title), std::move(places), std::move(columns));
  }

  Profile& profile_;
  const std::vector<Origin>& origins_;
};

// Keeps the rows that have a name which passes.
void filter_by_name(Table& table, const Filter& filter) {
  const auto name = std::ranges::find(table.headings, "name", &Heading::key);
  if (!filter.name || name == table.headings.end()) return;
  std::vector<size_t> kept;
  for (size_t row = 0; row < table.rows; ++row) {
    const Cell cell = table.at(row, name - table.headings.begin());
    if (const auto* text = std::get_if<std::string>(&cell); text != nullptr && filter.name(*text))
      kept.push_back(row);
  }
  table.rows = kept.size();
  table.at = [kept = std::move(kept), at = std::move(table.at)](size_t row, size_t column) {
    return at(kept[row], column);
  };
}

class ProfileTables final : public TableMaker {
 public:
  explicit ProfileTables(const StatsOptions& options)
      : options_(options), sink_([this](const Timeline& it) { profile_.add(it); }, options.filter) {}

  Sink& sink() override { return sink_; }
  void expect(const StatsTable& which) override { profile_.keeps_each_step |= which.key == "steps"; }

  Table table(const StatsTable& which, const std::vector<Origin>& origins) override {
    profile_.finish();
    Table table = profile_table(which.key, profile_, origins, options_.rows_shown);
    filter_by_name(table, options_.filter);
    if (which.key == "ranks" || which.key == "collectives")
      table.if_empty =
          "none: this needs collectives on several GPUs of one recording, or of recordings that carry their "
          "ranks";
    if (profile_.lanes.empty() && which.key != "bandwidth")
      table.if_empty = options_.filter.windows.empty()
                           ? "none: the input has no true timeline"
                           : "none: the input has no true timeline, or no work in that time";
    return table;
  }

 private:
  StatsOptions options_;
  Profile profile_;
  TimelineSink sink_;
};

}  // namespace

Table profile_table(std::string_view key, Profile& profile, const std::vector<Origin>& origins,
                    size_t rows_shown) {
  static const std::map<std::string_view, Table (Tables::*)() const> kTables{
      {"breakdown", &Tables::breakdown},         {"idle", &Tables::idle},
      {"step_summary", &Tables::step_summary},   {"steps", &Tables::steps},
      {"launches", &Tables::launches},           {"memory", &Tables::memory},
      {"critical_path", &Tables::critical_path}, {"ranks", &Tables::ranks},
      {"collectives", &Tables::collectives}};
  Table table = key == "tree"        ? profile.tree.table(rows_shown)
                : key == "bandwidth" ? profile.bandwidth.table()
                                     : (Tables(profile, origins).*kTables.at(key))();
  table.limit_to(rows_shown);
  return table;
}

std::unique_ptr<TableMaker> open_profile_tables(const StatsTable&, const StatsOptions& options) {
  return std::make_unique<ProfileTables>(options);
}

}  // namespace hindsight
