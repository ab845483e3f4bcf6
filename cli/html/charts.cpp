#include "cli/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "analyzer/units.h"

namespace hindsight::html {
namespace {

constexpr size_t kMostDots = 400;

double number_at(const Table& table, size_t row, std::string_view key) {
  return number_in(cell_at(table, row, key)).value_or(0);
}

// From the columns that the table shows to tell its GPUs apart.
std::string gpu_label(const Table& table, size_t row) {
  std::vector<std::string> parts;
  for (size_t at = 0; at < table.headings.size(); ++at) {
    const Heading& heading = table.headings[at];
    if (heading.importance > Importance::high || heading.unit > Unit::identifier) continue;
    const Cell cell = table.at(row, at);
    if (heading.unit == Unit::path)
      parts.push_back(text(std::filesystem::path(string_in(cell)).filename().string()));
    if (number_in(cell)) parts.push_back(heading.label + " " + text_of(cell, heading.unit));
  }
  return parts.empty() ? "GPU" : fmt::format("{}", fmt::join(parts, ", "));
}

struct Part : BarPart {
  std::string look;
};

// A bar for each row, whose parts add up to the column `whole`.
std::string stacked_bars(const Table& table, std::string_view whole, const std::vector<Part>& parts) {
  const size_t rows = std::min(table.rows, kMostBars);
  double longest = 0;
  for (size_t row = 0; row < rows; ++row) longest = std::max(longest, number_at(table, row, whole));
  if (longest == 0) return "";
  std::vector<bool> used(parts.size());
  std::string bars;
  for (size_t row = 0; row < rows; ++row) {
    const double total = number_at(table, row, whole);
    bars += fmt::format("<span>{}</span><div class=\"bar\">", gpu_label(table, row));
    for (size_t at = 0; at < parts.size(); ++at) {
      const double time = number_at(table, row, parts[at].key);
      if (time <= 0) continue;
      used[at] = true;
      const std::string share = percent_text(time / total);
      const double width = time / longest;
      const std::string words = width > 0.3 ? parts[at].label + " " + share : width > 0.08 ? share : "";
      bars += fmt::format("<i class=\"{}\" style=\"width:{}\" title=\"{}: {}, {}\">{}</i>", parts[at].look,
                          percent(width), parts[at].label, duration_text(time), text(share), text(words));
    }
    bars += fmt::format("</div><span>{}</span>\n", duration_text(total));
  }
  std::string legend;
  for (size_t at = 0; at < parts.size(); ++at) {
    if (used[at])
      legend += fmt::format("<span><i class=\"{}\"></i>{}</span>", parts[at].look, parts[at].label);
  }
  if (rows < table.rows)
    legend += fmt::format("<span>The first {} of {} GPUs</span>", rows, count_text(table.rows));
  return fmt::format("<figure><div class=\"bars\">\n{}</div><figcaption>{}</figcaption></figure>\n", bars,
                     legend);
}

std::string idle_bars(const Table& table) {
  std::vector<Part> parts;
  for (const BarPart& part : idle_parts(table))
    parts.push_back({part, fmt::format("c{} striped", parts.size())});
  return stacked_bars(table, "idle_ns", parts);
}

// Each run of a diff as a dot, so that the spread can be seen beside the change.
std::string run_dots(const Table& table) {
  if (table.rows <= 2) return "";
  const bool by_step = number_in(cell_at(table, 0, "step_ns")).has_value();
  struct Dot {
    double time;
    size_t row;
  };
  std::array<std::vector<Dot>, 2> sides;
  double low = INFINITY;
  double high = 0;
  for (size_t row = 0; row < table.rows; ++row) {
    const std::optional<double> time = number_in(cell_at(table, row, by_step ? "step_ns" : "length_ns"));
    std::vector<Dot>& side = sides[string_in(cell_at(table, row, "side")) == "before" ? 0 : 1];
    if (!time || side.size() == kMostDots) continue;
    side.push_back({*time, row});
    low = std::min(low, *time);
    high = std::max(high, *time);
  }
  if (high <= low) return "";
  const size_t drawn = sides[0].size() + sides[1].size();
  std::string strips;
  for (const size_t side : {0, 1}) {
    strips += fmt::format("<span>{}</span><div class=\"strip\">", side == 0 ? "Before" : "After");
    for (const auto& [time, row] : sides[side]) {
      strips += fmt::format("<i class=\"{}\" style=\"left:{}\" title=\"{}: {}\"></i>",
                            side == 0 ? "c0" : "c1", percent((time - low) / (high - low)),
                            text(string_in(cell_at(table, row, "file")), 200), duration_text(time));
    }
    strips += "</div>\n";
  }
  return fmt::format(
      "<figure><div class=\"strips\">\n{}<span></span><div "
      "class=\"ends\"><span>{}</span><span>{}</span></div>"
      "</div><figcaption>{} of {}</figcaption></figure>\n",
      strips, duration_text(low), duration_text(high), by_step ? "The steady step" : "The length",
      drawn == table.rows ? "each run" : count_text(drawn) + " of " + count_text(table.rows) + " runs");
}

}  // namespace

std::string chart_of(const Table& table) {
  if (table.key == "idle") return idle_bars(table);
  if (table.key == "runs") return run_dots(table);
  if (table.key != "breakdown") return "";
  const auto [compute, communication, copies] = work_parts();
  return stacked_bars(
      table, "span_ns",
      {{compute, "c0"}, {communication, "c3"}, {copies, "c2"}, {{"idle_ns", "Idle"}, "c8 striped"}});
}

std::string waterfall_html(const Table& findings) {
  double low = 0;
  double high = 0;
  double sum = 0;
  for (size_t row = 0; row < findings.rows; ++row) {
    sum += number_at(findings, row, "delta_ns");
    low = std::min(low, sum);
    high = std::max(high, sum);
  }
  const double range = std::max(high - low, 1.0);
  const auto step = [&](double from, double delta, std::string_view look, const std::string& size,
                        const std::string& words) {
    const std::string bar =
        fmt::format("<i style=\"left:{};width:{}\"></i>",
                    percent((std::min(from, from + delta) - low) / range), percent(std::abs(delta) / range));
    return fmt::format("<div class=\"step {}\"><div class=\"reach\">{}</div><b>{}</b><p>{}</p></div>\n", look,
                       delta == 0 ? "" : bar, size, words);
  };
  std::string steps;
  std::string paid_once;
  double reached = 0;
  for (size_t row = 0; row < findings.rows; ++row) {
    const double delta = number_at(findings, row, "delta_ns");
    const bool is_cold = delta == 0 && number_at(findings, row, "cold_delta_ns") != 0;
    (is_cold ? paid_once : steps) +=
        step(reached, delta,
             delta > 0   ? "bad"
             : delta < 0 ? "good"
                         : "",
             text_of(findings.at(row, 0), Unit::text), text_of(findings.at(row, 1), Unit::text));
    reached += delta;
  }
  return fmt::format(
      "<figure class=\"waterfall\" style=\"--zero:{}\">\n{}{}{}</figure>\n", percent(-low / range), steps,
      step(0, sum, "sum", text_of(sum, Unit::nanoseconds_change), "The whole change"),
      paid_once.empty() ? "" : "<figcaption>Paid once, and no part of that sum:</figcaption>" + paid_once);
}

IntervalPlot::IntervalPlot(const Table& table, size_t rows) : table_(table) {
  const auto low = std::ranges::find(table.headings, "ratio_low", &Heading::key);
  if (low == table.headings.end() || low->importance != Importance::data_only) return;
  for (size_t row = 0; row < rows; ++row) {
    if (const std::optional<Estimate> it = estimate(row))
      reach_ = std::max({reach_, std::log(1.1), std::log(it->high), -std::log(it->low)});
  }
  reach_ = std::min(reach_, std::log(3));
}

std::optional<IntervalPlot::Estimate> IntervalPlot::estimate(size_t row) const {
  const Estimate it{number_at(table_, row, "ratio"), number_at(table_, row, "ratio_low"),
                    number_at(table_, row, "ratio_high")};
  return it.value > 0 && it.low > 0 && it.high > 0 ? std::optional(it) : std::nullopt;
}

std::string IntervalPlot::heading_html() const {
  if (reach_ == 0) return "";
  return fmt::format(
      "<th scope=\"col\" class=\"interval\">Interval<div class=\"ends\"><span>{}</span><span>{}</span></div>",
      ratio_text(std::exp(-reach_)), ratio_text(std::exp(reach_)));
}

std::string IntervalPlot::cell_html(size_t row) const {
  if (reach_ == 0) return "";
  const std::optional<Estimate> it = estimate(row);
  if (!it) return "<td class=\"interval\">-";
  const auto place = [&](double ratio) { return std::clamp(0.5 + std::log(ratio) / reach_ / 2, 0.0, 1.0); };
  const std::string verdict = string_in(cell_at(table_, row, "verdict"));
  return fmt::format(
      "<td class=\"interval {}\" data-value=\"{}\"><div class=\"whisker\"><i style=\"left:{};width:{}\"></i>"
      "<b style=\"left:{}\"></b></div>{} to {}",
      verdict == "regressed" || verdict == "improved" ? tone_class(verdict) : "", it->value,
      percent(place(it->low)), percent(place(it->high) - place(it->low)), percent(place(it->value)),
      ratio_text(it->low), ratio_text(it->high));
}

}  // namespace hindsight::html
