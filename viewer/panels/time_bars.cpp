#include "viewer/panels/time_bars.h"

#include <fmt/format.h>

#include <filesystem>

#include "analyzer/profile/tables.h"
#include "analyzer/units.h"
#include "cli/output/cells.h"
#include "cli/output/plain_text.h"
#include "viewer/platform/probe.h"
#include "viewer/theme.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

// A file goes by its name, with its folder if another has the same name.
std::string label_of(const Report& report, size_t lane) {
  constexpr size_t kLongestLabel = 36;
  const std::vector<Origin>& origins = report.analysis.origins;
  std::string label = report.profile.lane_text(lane, origins);
  const std::string& file = origins[report.profile.lanes[lane].origin].file;
  if (label.ends_with(file)) {
    const std::filesystem::path path = file;
    const bool has_namesake = std::ranges::any_of(origins, [&](const Origin& it) {
      return it.file != file && std::filesystem::path(it.file).filename() == path.filename();
    });
    label.resize(label.size() - file.size());
    label += (has_namesake ? path.parent_path().filename() / path.filename() : path.filename()).string();
  }
  return cut_middle(printable(label), kLongestLabel);
}

// Idle time is striped, so that colour is not all that tells it from work.
void fill(ImVec2 min, ImVec2 max, const Bar::Part& part) {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  canvas.AddRectFilled(min, max, series_colour(part.colour));
  if (!part.idle) return;
  const float height = max.y - min.y;
  canvas.PushClipRect(min, max, true);
  for (int stripe = 0; min.x + stripe * em(0.5F) < max.x + height; ++stripe) {
    const float x = min.x + stripe * em(0.5F);
    canvas.AddLine({x, min.y}, {x - height, max.y}, IM_COL32(0, 0, 0, 40), em(0.1F));
  }
  canvas.PopClipRect();
}

void draw_bar(const Bar& bar, float label_width, int64_t longest) {
  ImGui::Dummy({ImGui::GetContentRegionAvail().x, em(1.6F)});
  const ImVec2 min = ImGui::GetItemRectMin();
  const ImVec2 max = ImGui::GetItemRectMax();
  const float text_top = min.y + em(0.3F);
  const float scale = (max.x - min.x - label_width - em(5.5F)) / std::max<int64_t>(longest, 1);
  draw_text({min.x, text_top}, theme().text, fit_text(bar.label, label_width));
  probe_value("bar", bar.label);
  float left = min.x + label_width + em(0.7F);
  for (const Bar::Part& part : bar.parts) {
    if (part.time == 0) continue;
    const float right = left + scale * part.time;
    const std::string share = percent_text(1.0 * part.time / bar.span);
    fill({left, min.y}, {right, max.y}, part);
    for (const std::string& words : {fmt::format("{}  {}", part.label, share), share}) {
      if (text_width(words) + em(0.6F) > right - left) continue;
      draw_text({left + em(0.3F), text_top}, text_colour_on(series_colour(part.colour)), words);
      break;
    }
    probe_area("time: " + part.label, std::to_string(part.time), {left, min.y}, {right, max.y});
    if (ImGui::IsItemHovered() && ImGui::IsMouseHoveringRect({left, min.y}, {right, max.y}))
      tooltip(fmt::format("{}\n{}, {} of {}", part.label, duration_text(part.time), share,
                          duration_text(bar.span)));
    left = right;
  }
  draw_text({left + em(0.5F), text_top}, theme().faint_text, duration_text(bar.span));
}

}  // namespace

std::vector<Bar> bars_of(Report& report) {
  const std::vector<Origin>& origins = report.analysis.origins;
  const Table work = profile_table("breakdown", report.profile, origins, kMostBars);
  const Table idle = profile_table("idle", report.profile, origins, kMostBars);
  std::vector<Bar> bars;
  for (size_t lane = 0; lane < report.profile.lanes.size() && bars.size() < kMostBars; ++lane) {
    if (!report.profile.lanes[lane].has_work) continue;
    const size_t row = bars.size();
    const auto time = [row](const Table& table, const std::string& key) {
      return static_cast<int64_t>(number_in(cell_at(table, row, key)).value_or(0));
    };
    Bar& bar = bars.emplace_back(Bar{label_of(report, lane), time(work, "span_ns")});
    if (bar.label.empty()) bar.label = "GPU";
    // Those of the work, and then those of the causes of idle time.
    static constexpr std::array<size_t, 12> kColours{0, 5, 4, 1, 2, 3, 7, 5, 4, 6, 8, 0};
    const auto next_colour = [&] { return kColours[bar.parts.size() % kColours.size()]; };
    for (const BarPart& part : work_parts())
      bar.parts.push_back({part.label, time(work, part.key), next_colour()});
    if (row >= idle.rows) continue;
    for (const BarPart& part : idle_parts(idle))
      bar.parts.push_back({"Idle: " + part.label, time(idle, part.key), next_colour(), true});
  }
  return bars;
}

void draw_bars(const std::vector<Bar>& bars) {
  if (bars.empty()) return;
  heading(bars.size() < kMostBars ? "GPU time, from its first work to its last"
                                  : "GPU time, for the first 16 GPUs");
  float label_width = 0;
  int64_t longest = 0;
  for (const Bar& bar : bars) {
    label_width = std::max(label_width, std::min(text_width(bar.label), em(24)));
    longest = std::max(longest, bar.span);
  }
  for (const Bar& bar : bars) draw_bar(bar, label_width, longest);
  bool first = true;
  for (size_t at = 0; at < bars.front().parts.size(); ++at) {
    if (std::ranges::none_of(bars, [&](const Bar& it) { return 500 * it.parts[at].time > it.span; }))
      continue;
    const Bar::Part& part = bars.front().parts[at];
    if (!std::exchange(first, false)) same_line_if_room(text_width(part.label) + em(1.5F));
    ImGui::Dummy({em(), em()});
    fill(ImGui::GetItemRectMin(), ImGui::GetItemRectMax(), part);
    ImGui::SameLine(0, em(0.4F));
    text(part.label, theme().faint_text);
  }
}

}  // namespace hindsight::viewer
