#include "collector/counters/listing.h"

#include <algorithm>

#include "collector/counters/entry.h"
#include "collector/counters/plan.h"
#include "collector/counters/recording.h"
#include "collector/tables.h"
#include "formats/counter_sets.h"

namespace hindsight::counters {
namespace {

struct Listing : collector::Table {
  Listing(const char* key, Names columns) : Table{std::move(columns), {}, {"metrics", "passes"}}, key(key) {}

  const char* key;
  Names remarks;
};

std::string in_capitals(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

std::string as_sentence(std::string text) { return text.replace(0, 1, in_capitals(text.substr(0, 1))); }

Names chips_for(const Question& question, const Library& library) {
  if (question.chip.empty()) {
    const Names here = chips_here(library);
    return here.empty() ? Names{"GH100", "GA100"} : here;
  }
  const std::string chip = in_capitals(question.chip);
  if (std::ranges::count(library.known_chips(), chip) > 0) return {chip};
  throw Failure("--chip: this CUPTI knows no chip '" + question.chip + "'.",
                "An H100 is a GH100, and an A100 a GA100. `hindsight counters --chips` lists them all.");
}

Listing empty_table_of_sets() { return {"sets", {"chip", "set", "metrics", "passes", "adds"}}; }

Listing list_sets(const Library& library, const Names& chips) {
  Listing table = empty_table_of_sets();
  for (const std::string& name : chips) {
    const Chip chip(library, name, Mode::kKernels);
    Plan plan;
    for (const CounterSet& set : kCounterSets) {
      plan = plan_for_kernels(chip, std::string(set.name));
      table.rows.push_back({name, std::string(set.name), std::to_string(plan.metrics.size()),
                            std::to_string(plan.configuration.passes), std::string(set.purpose)});
    }
    if (!plan.left_out.empty()) table.remarks.push_back(name + " lacks " + joined(plan.left_out, ", ") + ".");
  }
  return table;
}

Listing list_sets_without_cupti(const Failure& failure) {
  Listing table = empty_table_of_sets();
  for (const CounterSet& set : kCounterSets) {
    table.rows.push_back({"", std::string(set.name), std::to_string(metrics_of_set(set.name).size()), "",
                          std::string(set.purpose)});
  }
  table.remarks = {"The passes are unknown: " + failure.with_advice()};
  return table;
}

Listing list_metrics(const Chip& chip, const std::string& wanted) {
  const Plan plan = plan_for_kernels(chip, wanted);
  Listing table{"metrics", {"metric", "set", "description"}};
  for (const std::string& metric : plan.metrics)
    table.rows.push_back({metric, std::string(set_with_metric(metric)), chip.describe(metric).text});
  table.remarks = {as_sentence(describe_passes(chip.name(), plan.metrics.size(), plan.configuration.passes))};
  if (!plan.left_out.empty())
    table.remarks.push_back(chip.name() + " lacks " + joined(plan.left_out, ", ") + ".");
  return table;
}

Listing search_metrics(const Chip& chip, const std::string& text) {
  Listing table{"metrics", {"metric", "unit", "description"}};
  Names metrics = chip.all_metrics();
  std::ranges::sort(metrics);
  const std::string wanted = in_capitals(text);
  std::string suffixes;
  for (const std::string& metric : metrics) {
    const Description description = chip.describe(metric);
    if (in_capitals(metric + "\n" + description.text).find(wanted) == std::string::npos) continue;
    table.rows.push_back({metric, description.unit, description.text});
    if (metric == text) suffixes = joined(description.suffixes, " ");
  }
  table.remarks = {table.rows.empty()
                       ? "No metric of " + chip.name() + " has that in its name or description."
                   : suffixes.empty() ? "A metric of " + chip.name() +
                                            " takes a suffix. Search for its whole name to list them."
                                      : "The suffixes of " + text + " on " + chip.name() + ": " + suffixes};
  return table;
}

Listing table_for(const Question& question) {
  std::optional<Library> library;
  try {
    library.emplace(find_cupti());
  } catch (const Failure& failure) {
    if (question.chips || question.search || !question.metrics.empty() || !question.chip.empty()) throw;
    return list_sets_without_cupti(failure);
  }
  if (question.chips) {
    Listing table{"chips", {"chip"}};
    for (const std::string& chip : library->known_chips()) table.rows.push_back({chip});
    return table;
  }
  const Names chips = chips_for(question, *library);
  if (!question.search && question.metrics.empty()) return list_sets(*library, chips);
  const Chip chip(*library, chips.front(), Mode::kKernels);
  return question.search ? search_metrics(chip, *question.search) : list_metrics(chip, question.metrics);
}

std::string remarks_of(const Listing& table) {
  return table.remarks.empty() ? "" : "\n" + joined(table.remarks, "\n") + "\n";
}

std::string as_text(const Listing& table) {
  std::vector<size_t> widths;
  for (const std::string& column : table.columns) {
    size_t& width = widths.emplace_back(column.size());
    for (const Names& row : table.rows) width = std::max(width, row[widths.size() - 1].size());
  }
  const auto line_of = [&](Names cells) {
    for (size_t column = 0; column < cells.size(); ++column) {
      std::string& cell = cells[column];
      if (cell.empty()) cell = "-";
      if (column + 1 < cells.size())
        cell.insert(table.holds_numbers(column) ? 0 : cell.size(), widths[column] - cell.size(), ' ');
    }
    return joined(cells, "  ") + "\n";
  };
  std::string text = line_of(table.columns);
  for (const Names& row : table.rows) text += line_of(row);
  return text;
}

}  // namespace

std::string answer(const Question& question) {
  const Listing table = table_for(question);
  if (question.format == "csv") return csv_of(table);
  if (question.format != "json")
    return (question.format == "markdown" ? markdown_of(table) : as_text(table)) + remarks_of(table);
  collector::JsonObject json;
  json.add_table(table.key, table);
  json.add_texts("remarks", table.remarks);
  return json.finish();
}

}  // namespace hindsight::counters
