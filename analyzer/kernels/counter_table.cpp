#include "analyzer/kernels/counter_table.h"

#include <fmt/format.h>

#include <unordered_map>

#include "analyzer/kernels/kernel_sections.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

using enum Importance;

constexpr size_t kCountersOnScreen = 40;

struct Row {
  const KernelProfile* kernel;
  const Counter* counter;

  const Metric& metric() const { return *counter->metric; }
  double value() const { return counter->value() / metric().scale; }
};

std::string meaning_of(const Metric& metric) {
  if (metric.scale == 1) return metric.meaning;
  return fmt::format("{} (times {} gives it in {})", metric.meaning, metric.scale, metric.unit);
}

std::vector<std::string> equivalents_of(const Metric& metric) {
  std::vector<std::string> names;
  if (metric.stall != nullptr && !metric.stall->nvprof_name.empty() && metric.caveat.empty())
    names.push_back(fmt::format("{} (nvprof, not strictly comparable)", metric.stall->nvprof_name));
  if (metric.quantity == Quantity::none) return names;
  for (const Alias& alias : entry_of(metric.quantity).aliases) {
    if (alias.name == metric.name) continue;
    const std::string_view caveat = alias.caveat.empty() ? metric.caveat : alias.caveat;
    names.push_back(fmt::format("{} ({}{}{})", alias.name, tool_name(alias.tool),
                                alias.caveat == metric.caveat ? "" : "; not strictly comparable: ",
                                alias.caveat == metric.caveat ? "" : caveat));
  }
  return names;
}

void join_configurations(std::vector<KernelProfile>& profiles) {
  std::unordered_map<std::string_view, KernelProfile*> first_with_name;
  for (KernelProfile& profile : profiles) {
    KernelProfile* first = first_with_name.try_emplace(profile.name, &profile).first->second;
    if (first == &profile) continue;
    first->counters.add(std::exchange(profile.counters, {}));
    first->trimmed |= std::exchange(profile.trimmed, false);
  }
}

class CounterTable final : public TableMaker {
 public:
  explicit CounterTable(const StatsOptions& options)
      : by_shape_(options.grouping.by_shape), sink_({.filter = options.filter}) {}

  Sink& sink() override { return sink_; }

  Table table(const StatsTable& which, const std::vector<Origin>& origins) override {
    profiles_ = sink_.finish(origins);
    if (!by_shape_) join_configurations(profiles_);
    size_t values = 0;
    for (const KernelProfile& profile : profiles_) values += profile.counters.all().size();
    rows_.reserve(values);
    for (const KernelProfile& profile : profiles_) {
      for (const Counter* counter : profile.counters.in_reading_order()) rows_.push_back({&profile, counter});
    }
    Table table = table_of<Row>(std::string(which.key), std::string(which.title), rows_, columns());
    table.limit_to(kCountersOnScreen);
    if (const auto trimmed = std::ranges::count_if(profiles_, &KernelProfile::trimmed); trimmed > 0) {
      table.title += fmt::format(" (for {} only those in the catalogue; narrow with --name for all)",
                                 counted(trimmed, "kernel"));
    }
    return table;
  }

 private:
  std::vector<ColumnOf<Row>> columns() const {
    const auto shape = [this](auto x, auto y, auto z) {
      return [=, this](const Row& it) {
        const Launch& launch = it.kernel->launch;
        return by_shape_ ? text_or_unknown(dimensions_text({launch.*x, launch.*y, launch.*z})) : Cell();
      };
    };
    return {
        {{"kernel", "", Unit::symbol, data_only}, [](const Row& it) { return it.kernel->name; }},
        {{"", "Kernel"}, [](const Row& it) { return identifier_of(it.kernel->name); }},
        {{"grid", "Grid", Unit::text, high}, shape(&Launch::grid_x, &Launch::grid_y, &Launch::grid_z)},
        {{"block", "Block", Unit::text, medium}, shape(&Launch::block_x, &Launch::block_y, &Launch::block_z)},
        {{"metric", "Metric"}, [](const Row& it) { return it.metric().name; }},
        {{"value", "", Unit::count, data_only}, [](const Row& it) { return number_cell(it.value()); }},
        {{"unit", "", Unit::text, data_only},
         [](const Row& it) { return text_or_unknown(it.metric().source_unit); }},
        {{"", "Value", Unit::count},
         [](const Row& it) { return reading_text(it.value(), it.metric().source_unit); }},
        {{"", "Unit", Unit::text, high},
         [](const Row& it) { return shows_unit(it.metric().source_unit) ? "" : it.metric().source_unit; }},
        {{"launches", "Launches", Unit::count, low},
         [](const Row& it) { return int64_t{it.counter->launches}; }},
        {{"meaning", "", Unit::remarks}, [](const Row& it) { return meaning_of(it.metric()); }},
        {{"equivalents", "Equivalents", Unit::text, low},
         [](const Row& it) { return equivalents_of(it.metric()); }},
        {{"all_metrics_kept", "", Unit::text, data_only}, [](const Row& it) { return !it.kernel->trimmed; }}};
  }

  bool by_shape_;
  ProfileSink sink_;
  std::vector<KernelProfile> profiles_;
  std::vector<Row> rows_;
};

}  // namespace

std::unique_ptr<TableMaker> open_counter_table(const StatsTable&, const StatsOptions& options) {
  return std::make_unique<CounterTable>(options);
}

}  // namespace hindsight
