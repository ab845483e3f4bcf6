#include "analyzer/sql/fact_tables.h"

#include <memory>

namespace hindsight::sql {
namespace {

using google::protobuf::RepeatedPtrField;
using hind::Device;

template <class Fact>
struct FactRow {
  int64_t number;
  const Origin* origin;
  const Fact* fact;
};

template <class Fact>
using FactColumn = ColumnOf<FactRow<Fact>>;

Heading heading(const char* name, const char* meaning, Unit unit = Unit::identifier) {
  return {name, meaning, unit};
}

template <class Fact, class Number>
FactColumn<Fact> number_fact(const char* name, const char* meaning, bool (Fact::*has)() const,
                             Number (Fact::*get)() const) {
  return {heading(name, meaning), [=](const FactRow<Fact>& row) {
            return (row.fact->*has)() ? Cell(int64_t{(row.fact->*get)()}) : Cell();
          }};
}

template <class Fact>
FactColumn<Fact> text(const char* name, const char* meaning, const std::string& (Fact::*get)() const) {
  return {heading(name, meaning, Unit::text),
          [=](const FactRow<Fact>& row) { return text_or_unknown((row.fact->*get)()); }};
}

Cell time_cell(const Origin& origin, bool known, int64_t time) {
  return known && origin.extent.known() && !__builtin_sub_overflow(time, origin.zero(), &time) ? Cell(time)
                                                                                               : Cell();
}

Cell lower_case(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(c));
  return name;
}

template <class Fact>
Table owning_table(const char* key, const char* meaning, std::vector<FactRow<Fact>> made,
                   std::vector<FactColumn<Fact>> columns) {
  columns.insert(columns.begin(), {heading("origin", "The recording, counted from 0"),
                                   [](const FactRow<Fact>& row) { return Cell(row.number); }});
  const auto rows = std::make_shared<std::vector<FactRow<Fact>>>(std::move(made));
  Table table = table_of(key, meaning, *rows, std::move(columns));
  table.at = [rows, at = std::move(table.at)](size_t row, size_t column) { return at(row, column); };
  return table;
}

template <class Fact>
Table list_table(const char* key, const char* meaning, const std::vector<Origin>& origins,
                 const RepeatedPtrField<Fact>& (hind::Facts::*list)() const,
                 std::vector<FactColumn<Fact>> columns) {
  std::vector<FactRow<Fact>> rows;
  for (const Origin& origin : origins) {
    for (const Fact& fact : (origin.facts.*list)())
      rows.push_back({&origin - origins.data(), &origin, &fact});
  }
  return owning_table(key, meaning, std::move(rows), std::move(columns));
}

Table origins_table(const std::vector<Origin>& origins) {
  using hind::Run;
  using Row = FactRow<Run>;
  std::vector<Row> rows;
  rows.reserve(origins.size());
  for (const Origin& origin : origins)
    rows.push_back({&origin - origins.data(), &origin, &origin.facts.run()});
  std::vector<int64_t> run_of(origins.size());
  int64_t runs = 0;
  for (const std::vector<size_t>& run : group_into_runs(origins)) {
    for (const size_t origin : run) run_of[origin] = runs;
    ++runs;
  }
  return owning_table<Run>(
      "origins", "Recordings, each on one host and usually one file", std::move(rows),
      {{heading("run", "Shared by the ranks of one job, counted from 0"),
        [run_of](const Row& row) { return Cell(run_of[row.number]); }},
       {heading("file", "As it was named", Unit::text),
        [](const Row& row) { return Cell(row.origin->file); }},
       number_fact("rank", "Within the job", &Run::has_rank, &Run::rank),
       number_fact("world_size", "Ranks in the job", &Run::has_world_size, &Run::world_size),
       text("host", "Where it ran", &Run::host),
       {heading("command", "Its command line", Unit::text),
        [](const Row& row) { return text_or_unknown(command_text(*row.fact)); }},
       text("recorder", "The tool that observed it", &Run::recorder),
       {heading("ending", "Such as 'exited with status 3'", Unit::text),
        [](const Row& row) { return text_or_unknown(ending_text(row.origin->facts.ending())); }},
       {heading("complete", "0 if it ended abnormally or anything was lost"),
        [](const Row& row) { return Cell(row.origin->complete()); }},
       {heading("zero_ns", "The clock_ns at which start_ns is 0", Unit::nanoseconds),
        [](const Row& row) { return row.origin->extent.known() ? Cell(row.origin->zero()) : Cell(); }},
       number_fact("epoch_ns", "The Unix time at which clock_ns is 0", &Run::has_time_zero_ns,
                   &Run::time_zero_ns)});
}

Table devices_table(const std::vector<Origin>& origins) {
  return list_table<Device>(
      "devices", "GPUs", origins, &hind::Facts::device,
      {{heading("pid", "NULL if the ordinal holds for every process"),
        [](const FactRow<Device>& row) { return count_cell(row.fact->pid()); }},
       number_fact("device", "Its ordinal", &Device::has_ordinal, &Device::ordinal),
       text("name", "Its model", &Device::name),
       text("uuid", "The same in every process", &Device::uuid),
       text("pci_bus", "Its address", &Device::pci_bus),
       number_fact("compute_major", "Compute capability", &Device::has_compute_major, &Device::compute_major),
       number_fact("compute_minor", "Compute capability", &Device::has_compute_minor, &Device::compute_minor),
       number_fact("sm_count", "Multiprocessors", &Device::has_sm_count, &Device::sm_count),
       number_fact("memory_bytes", "Its memory", &Device::has_memory_bytes, &Device::memory_bytes),
       number_fact("memory_bytes_per_s", "Peak bandwidth", &Device::has_memory_bytes_per_s,
                   &Device::memory_bytes_per_s),
       number_fact("l2_bytes", "Its L2 cache", &Device::has_l2_bytes, &Device::l2_bytes),
       number_fact("clock_hz", "The SMs' clock", &Device::has_clock_hz, &Device::clock_hz),
       number_fact("copy_engines", "Copies that can run at once", &Device::has_copy_engines,
                   &Device::copy_engines)});
}

Table gaps_table(const std::vector<Origin>& origins) {
  using hind::Gap;
  using Row = FactRow<Gap>;
  return list_table<Gap>(
      "gaps", "What is known to be lost", origins, &hind::Facts::gap,
      {{heading("cause", "'dropped', 'damaged' or 'cut_short'", Unit::text),
        [](const Row& row) { return lower_case(Gap::Cause_Name(row.fact->cause())); }},
       text("text", "What was lost and why", &Gap::text),
       number_fact("events", "How many", &Gap::has_events, &Gap::events),
       {heading("start_ns", "As for events", Unit::nanoseconds),
        [](const Row& row) {
          return time_cell(*row.origin, row.fact->has_start_ns(), row.fact->start_ns());
        }},
       {heading("end_ns", "As for events", Unit::nanoseconds),
        [](const Row& row) { return time_cell(*row.origin, row.fact->has_end_ns(), row.fact->end_ns()); }},
       number_fact("pid", "The process", &Gap::has_pid, &Gap::pid)});
}

}  // namespace

std::vector<Table> fact_tables(const std::vector<Origin>& origins) {
  using hind::Facts, hind::Note, hind::Process, hind::Setting, hind::Thread;
  return {
      origins_table(origins),
      devices_table(origins),
      list_table<Setting>("settings", "The machine and its software", origins, &Facts::environment,
                          {text("key", "Such as 'driver_version'", &Setting::key),
                           {heading("value", "As text", Unit::text),
                            [](const FactRow<Setting>& row) { return Cell(row.fact->value()); }}}),
      list_table<Process>(
          "processes", "Processes", origins, &Facts::process,
          {number_fact("pid", "Its id", &Process::has_pid, &Process::pid),
           number_fact("parent_pid", "Its parent's", &Process::has_parent_pid, &Process::parent_pid),
           text("name", "Its program", &Process::name),
           number_fact("rank", "Within the job", &Process::has_rank, &Process::rank),
           {heading("ending", "As for origins", Unit::text),
            [](const FactRow<Process>& row) { return text_or_unknown(ending_text(row.fact->ending())); }}}),
      list_table<Thread>("threads", "Threads that have a name", origins, &Facts::thread,
                         {number_fact("pid", "Its process", &Thread::has_pid, &Thread::pid),
                          number_fact("tid", "Its id", &Thread::has_tid, &Thread::tid),
                          text("name", "Its name", &Thread::name)}),
      gaps_table(origins),
      list_table<Note>(
          "notes", "Remarks by the recorder or an importer", origins, &Facts::note,
          {{heading("severity", "'info', 'warning' or 'error'", Unit::text),
            [](const FactRow<Note>& row) { return lower_case(Note::Severity_Name(row.fact->severity())); }},
           text("id", "Its kind", &Note::id),
           text("text", "The remark", &Note::text),
           text("advice", "What to do", &Note::advice)}),
  };
}

}  // namespace hindsight::sql
