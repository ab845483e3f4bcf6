#include "viewer/panels/evidence.h"

#include <filesystem>

#include "analyzer/kernels/kernel_rules.h"
#include "analyzer/report.h"
#include "analyzer/units.h"
#include "viewer/theme.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

constexpr size_t kMostLinks = 5;

struct Link {
  std::string words;
  std::function<void(Context&)> follow;
};

Link timeline_link(const Report& report, const EvidencePlace& place) {
  TimelineRequest request{place.time, TimelineRequest::Clock::origin, place.origin};
  if (place.kind) {
    request.id = place.id;
    request.kind = *place.kind;
  }
  const Origin& origin = report.analysis.origins[place.origin];
  return {place.time.known() ? "Timeline at " + duration_text(place.time.begin - origin.zero()) : "Timeline",
          [request](Context& context) { context.show_on_timeline(request); }};
}

std::vector<Link> links_of(const Report& report, const Finding& finding) {
  std::vector<Link> links;
  links.reserve(finding.places.size());
  for (const EvidencePlace& place : finding.places) links.push_back(timeline_link(report, place));
  for (const GpuIncident& it : report.logs.gpu_incidents) {
    if (it.problem_id == finding.id)
      links.push_back(timeline_link(report, {static_cast<uint32_t>(it.origin), {it.time, it.time}}));
  }
  links.resize(std::min(links.size(), kMostLinks - 1));
  for (const Problem& problem : report.logs.problems) {
    if (problem.id != finding.id || !finding.title.starts_with(problem.title)) continue;
    for (const Citation& citation : problem.citations) {
      if (citation.line == kMissing || links.size() == kMostLinks) continue;
      const LogRequest request{citation.file, citation.line};
      links.push_back(
          {std::filesystem::path(citation.file).filename().string() + ":" + std::to_string(citation.line),
           [request](Context& context) { context.show_in_logs(request); }});
    }
  }
  const auto is_its_rule = [&](const KernelRule& rule) { return rule.id == finding.id; };
  if (std::ranges::any_of(kernel_rules(), is_its_rule)) {
    const KernelRequest request{finding.id, finding.title,
                                finding.evidence.empty() ? "" : finding.evidence.front()};
    links.push_back({"Kernels", [request](Context& context) {
                       context.kernel_request = request;
                       context.wanted_panel = "kernels";
                       context.wanted_tab = "findings";
                     }});
  }
  return links;
}

}  // namespace

void draw_evidence_links(Context& context, const Report& report, const Finding& finding, bool clicked) {
  const std::vector<Link> links = links_of(report, finding);
  for (const Link& it : links) {
    const bool is_first = &it == links.data();
    if (!is_first) same_line_if_room(text_width(it.words));
    if (link("evidence", it.words) || (clicked && is_first)) it.follow(context);
  }
}

}  // namespace hindsight::viewer
