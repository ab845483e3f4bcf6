// Utilisation, telemetry and marks are drawn here, and so need no script. Spans are data for timeline.js.

#include "cli/html/timeline.h"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "analyzer/telemetry.h"
#include "analyzer/units.h"
#include "cli/html/markup.h"
#include "cli/output/plain_text.h"
#include "cli/output/short_names.h"

namespace hindsight::html {
namespace {

using namespace overview;

constexpr size_t kLegendWidth = 90;
constexpr size_t kLongestLabel = 200;
constexpr size_t kLongestMark = 300;
constexpr size_t kMostOpenGpus = 2;
constexpr size_t kMostStepCharts = 4;

std::string row_html(std::string_view look, const std::string& label, const std::string& figure,
                     const std::string& data, const std::string& drawing) {
  return fmt::format(
      "<div class=\"row {0}\"><div class=\"label\" title=\"{1}\"><span>{1}</span><small>{2}</small></div>"
      "<div class=\"track\"{3}>{4}</div></div>\n",
      look, label, figure, data, drawing);
}

// A path's folders rarely tell lanes apart, and leave no room for what does.
std::string brief_label(const Report& report, const Gpu& gpu) {
  const std::string& file = report.analysis.origins[report.profile.lanes[gpu.lane].origin].file;
  const std::filesystem::path path = file;
  std::string label = gpu.label;
  if (label.ends_with(file)) {
    const std::string ending = "/" + path.filename().string();
    const bool has_namesake = std::ranges::any_of(report.analysis.origins, [&](const Origin& it) {
      return it.file != file && it.file.ends_with(ending);
    });
    label.replace(label.size() - file.size(), file.size(),
                  has_namesake ? path.parent_path().filename() / path.filename() : path.filename());
  }
  return text(label, kLongestLabel);
}

class TimelineWriter {
 public:
  explicit TimelineWriter(const IllustratedReport& illustrated)
      : report_(illustrated.report), overview_(illustrated.overview), extent_(overview_.extent) {
    // Room for a mark at the very end.
    extent_.end += extent_.length() / 200 + 1;
  }

  std::string html() const {
    std::string rows = marks(Mark::Kind::finding, "Findings") + marks(Mark::Kind::fault, "Faults") +
                       marks(Mark::Kind::loss, "Lost data") + marks(Mark::Kind::log, "Log");
    for (const Gpu& gpu : overview_.gpus) rows += gpu_html(gpu);
    for (const Curve& curve : overview_.curves) rows += curve_html(curve);
    std::string ticks;
    for (const double place : {0.0, 0.25, 0.5, 0.75}) {
      ticks += fmt::format("<span style=\"left:{}\">{}</span>", percent(place),
                           duration_text(extent_.begin + place * extent_.length()));
    }
    return fmt::format(
        "<div class=\"timeline\" data-begin=\"{}\" data-end=\"{}\"><div class=\"rows\">\n{}{}</div>\n"
        "<ol class=\"names\" hidden>{}</ol></div>\n"
        "<noscript><p class=\"cut\">With JavaScript, this also shows steps, ranges and single events, and "
        "zooms.</p></noscript>\n{}",
        extent_.begin, extent_.end, row_html("axis", "", "", "", ticks), rows, names(), remarks() + cuts());
  }

 private:
  // A drawing whose x counts `unit` nanoseconds from `begin`, and whose y is a percentage.
  std::string drawing(int64_t begin, double unit, const std::string& path) const {
    return fmt::format(
        "<svg data-begin=\"{}\" data-unit=\"{}\" viewBox=\"{} 0 {} 100\" preserveAspectRatio=\"none\">"
        "<path d=\"{}\"/></svg>",
        begin, unit, (extent_.begin - begin) / unit, extent_.length() / unit, path);
  }

  // Only an idle stretch is empty, and only a saturated one is full.
  std::string utilisation(const Utilisation& it) const {
    if (it.busy.empty()) return "";
    const auto level = [&](size_t bin) {
      const int64_t busy = it.busy[bin];
      return busy == 0          ? 0
             : busy == it.width ? 100
                                : std::clamp(std::lround(100.0 * busy / it.width), 1L, 99L);
    };
    std::string path = "M0 0";
    for (size_t bin = 0, end = 0; bin < it.busy.size(); bin = end) {
      while (end < it.busy.size() && level(end) == level(bin)) ++end;
      fmt::format_to(std::back_inserter(path), "V{}h{}", level(bin), end - bin);
    }
    return drawing(it.begin, static_cast<double>(it.width), path + "V0");
  }

  // Each span is its start after the previous one's, its length and its name.
  static std::string spans(const Row& row) {
    std::string numbers;
    int64_t start = 0;
    for (const Span& span : row.spans) {
      fmt::format_to(std::back_inserter(numbers), "{} {} {},",
                     span.time.begin - std::exchange(start, span.time.begin), span.time.length(), span.name);
    }
    return fmt::format(" data-spans=\"{}\" data-events=\"{}\"", numbers, row.events);
  }

  std::string gpu_html(const Gpu& gpu) const {
    static constexpr std::array kLooks{"stream use", "steps", "idle", "ranges"};
    const Breakdown& time = report_.profile.lanes[gpu.lane].breakdown;
    const std::string share =
        time.span.length() > 0 ? text(percent_text(1.0 * time.busy() / time.span.length())) + " busy" : "";
    std::string head =
        row_html("gpu use", brief_label(report_, gpu), share, "", utilisation(gpu.utilisation));
    if (gpu.rows.empty()) return head;
    std::string rows;
    for (const Row& row : gpu.rows) {
      rows += row_html(kLooks[static_cast<size_t>(row.kind)], text(row.label, kLongestLabel), "", spans(row),
                       utilisation(row.utilisation));
    }
    const bool open = overview_.gpus.size() <= kMostOpenGpus || &gpu == &overview_.gpus.front();
    return fmt::format("<details{}><summary>{}</summary>\n{}</details>\n", open ? " open" : "", head, rows);
  }

  // The scale starts at zero, so that a small wobble looks small.
  std::string curve_html(const Curve& curve) const {
    constexpr double kPlaces = 1e5;
    const Series& series = report_.telemetry[curve.series];
    const int64_t begin = curve.points.front().time;
    const double unit = std::max((curve.end - begin) / kPlaces, 1.0);
    const double low = std::min(series.min, 0.0);
    const auto level = [&](double value) {
      return series.max > low ? std::lround(4 + 92 * (value / 2 - low / 2) / (series.max / 2 - low / 2)) : 4;
    };
    const auto range_text = [&](double least, double most) {
      const std::string from = reading_text(series.name, least);
      const std::string to = reading_text(series.name, most);
      return from == to ? from : from + " to " + to;
    };
    std::string path = fmt::format("M0 {}", level(curve.points.front().least));
    std::string readings;
    for (const Readings& it : curve.points) {
      path += fmt::format("H{:.0f}", (it.time - begin) / unit);
      if (it.least != it.most) path += fmt::format("V{}V{}", level(it.least), level(it.most));
      path += fmt::format("V{}", level(it.last));
      readings += fmt::format("{}:{}|", it.time, range_text(it.least, it.most));
    }
    // A lone reading is a dot.
    path += fmt::format("H{:.0f}", (curve.end - begin) / unit);
    const std::vector<Origin>& origins = report_.analysis.origins;
    const Origin& origin = origins[series.origin];
    std::string owner = series.device == kMissing ? "" : fmt::format("GPU {}: ", series.device);
    if (origins.size() > 1) {
      owner.insert(0, origin.facts.run().has_rank()
                          ? fmt::format("rank {}, ", origin.facts.run().rank())
                          : std::filesystem::path(origin.file).filename().string() + ", ");
    }
    return row_html("curve", text(series.name),
                    text(owner + range_text(series.min, series.max), kLongestLabel),
                    fmt::format(" data-readings=\"{}\" data-end=\"{}\"", text(readings, SIZE_MAX), curve.end),
                    drawing(begin, unit, path));
  }

  std::string marks(Mark::Kind kind, const char* label) const {
    static constexpr std::array kLooks{"", "doubt", "bad"};
    const auto length = static_cast<double>(extent_.length());
    std::string items;
    for (const Mark& mark : overview_.marks) {
      if (mark.kind != kind) continue;
      items += fmt::format(
          "<i class=\"{}\" style=\"left:{};width:{}\" data-begin=\"{}\" data-end=\"{}\" title=\"{}\"></i>",
          kLooks[mark.severity], percent((mark.time.begin - extent_.begin) / length),
          percent(mark.time.length() / length), mark.time.begin, mark.time.end,
          text(mark.text, kind == Mark::Kind::finding ? kLongestText : kLongestMark));
    }
    return items.empty()
               ? ""
               : row_html(kind == Mark::Kind::finding ? "marks cited" : "marks", label, "", "", items);
  }

  std::string names() const {
    std::vector<std::string> whole;
    for (Id id = 0; id < overview_.names.size(); ++id) whole.push_back(printable(overview_.names[id]));
    std::string items;
    for (const std::string& name : shorten_names(whole, Unit::symbol, kLegendWidth))
      items += "<li>" + text(name, 2 * kLegendWidth);
    return items;
  }

  std::string remarks() const {
    std::string paragraphs;
    for (const std::string& remark : overview_.remarks)
      paragraphs += "<p class=\"cut\">" + text(remark) + "</p>\n";
    return paragraphs;
  }

  std::string cuts() const {
    std::vector<std::string> parts;
    parts.reserve(overview_.cuts.size());
    for (const Cut& cut : overview_.cuts)
      parts.push_back(fmt::format("{} of {} {}", count_text(cut.kept), count_text(cut.all), cut.what));
    if (parts.empty()) return "";
    return fmt::format(
        "<p class=\"cut\">To stay small, the timeline draws {}. Utilisation counts all work, drawn or not. "
        "<code>hindsight view</code> shows every event.</p>\n",
        fmt::join(parts, "; "));
  }

  const Report& report_;
  const Overview& overview_;
  Interval extent_;
};

// A cold first step can be a thousand times the others, so the scale ends at a few steady steps.
std::string step_chart(const Report& report, const Gpu& gpu) {
  constexpr double kMostSteadySteps = 3;
  const LaneProfile& lane = report.profile.lanes[gpu.lane];
  double longest = 1;
  for (const StepColumn& it : gpu.steps) longest = std::max<double>(longest, it.longest.length);
  const double median = lane.steps.steady.median;
  const double top = median > 0 ? std::min(longest, kMostSteadySteps * median) : longest;
  std::string columns;
  std::map<std::string_view, std::string_view> phases;
  for (const auto& [count, step] : gpu.steps) {
    const std::string_view phase = step.phase;
    const std::string_view look = phases[phase] = phase == "steady"    ? "c0"
                                                  : phase == "warm-up" ? "c8 striped"
                                                                       : "c1 striped";
    columns +=
        fmt::format("<i class=\"{}{}\" style=\"height:{}\" title=\"Step {}{}, {}: {}{}{}\"></i>", look,
                    step.length > top ? " over" : "", percent(step.length / top), step.number,
                    count > 1 ? fmt::format(" (the longest of {})", count) : "", phase,
                    duration_text(step.length), lane.has_work ? ", GPU busy " + duration_text(step.busy) : "",
                    step.remark.empty() ? "" : ". " + text(step.remark, kLongestMark));
  }
  std::string legend = "<b>" + brief_label(report, gpu) + "</b>";
  for (const auto& [phase, look] : phases)
    legend += fmt::format("<span><i class=\"{}\"></i>{}</span>", look, phase);
  legend += fmt::format("<span>dashed: the steady median, {}</span>", duration_text(median));
  if (gpu.steps.front().count > 1)
    legend += fmt::format("<span>each column is the longest of {} steps</span>",
                          count_text(gpu.steps.front().count));
  if (top < longest) legend += fmt::format("<span>▲ off the scale, up to {}</span>", duration_text(longest));
  return fmt::format(
      "<figure class=\"step-chart\"><div class=\"scale\"><span>{}</span><span>0</span></div>"
      "<div class=\"columns\" style=\"--median:{}\">{}</div>"
      "<div class=\"ends\"><span>step 0</span><span>step "
      "{}</span></div><figcaption>{}</figcaption></figure>\n",
      duration_text(top), percent(median / top), columns, lane.steps.count - 1, legend);
}

}  // namespace

std::string timeline_html(const IllustratedReport& illustrated) {
  const Overview& overview = illustrated.overview;
  const bool has_run = std::ranges::any_of(illustrated.report.analysis.origins, [](const Origin& it) {
    return !it.is_logs() && it.has_timeline();
  });
  const bool is_worth_drawing = !overview.gpus.empty() || !overview.curves.empty() || has_run;
  return overview.extent.known() && is_worth_drawing ? TimelineWriter(illustrated).html() : "";
}

std::string step_charts_html(const IllustratedReport& illustrated) {
  std::string charts;
  size_t drawn = 0;
  for (const Gpu& gpu : illustrated.overview.gpus) {
    if (gpu.steps.size() < 2 || drawn == kMostStepCharts) continue;
    charts += step_chart(illustrated.report, gpu);
    ++drawn;
  }
  if (drawn == 0) return "";
  const size_t all = std::ranges::count_if(illustrated.report.profile.lanes,
                                           [](const LaneProfile& it) { return it.steps.count > 1; });
  return "<div class=\"step-charts\">" + charts + "</div>" +
         (drawn < all
              ? fmt::format("<p class=\"cut\">Charts for {} of {} GPUs.</p>\n", drawn, count_text(all))
              : "");
}

}  // namespace hindsight::html
