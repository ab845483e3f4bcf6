

#include "analyzer/report.h"
#include "cli/output/cells.h"
#include "viewer/panels/evidence.h"
#include "viewer/panels/panel.h"
#include "viewer/panels/time_bars.h"
#include "viewer/theme.h"
#include "viewer/widgets/document_view.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

constexpr float kWidthForTwoColumns = 125;

class OverviewPanel final : public Panel {
 public:
  void draw(Context& context) override {
    if (!report_ && (report_ = context.report.get(context.inputs))) prepare(context);
    if (!report_ || page_.draw_opened_table()) return;
    if (ImGui::GetContentRegionAvail().x > em(kWidthForTwoColumns) && story_end_ > 0) {
      split(
          "overview", Split::side_by_side, 0.38F, [&] { page_.draw(0, story_end_); },
          [&] {
            draw_bars(bars_);
            page_.draw(story_end_);
          });
      return;
    }
    pane("page", {}, [&] {
      page_.draw(0, post_mortem_end_);
      draw_bars(bars_);
      page_.draw(post_mortem_end_);
    });
  }

  const AnyJob* reading(const Context& context) const override { return &context.report.job(); }

 private:
  void prepare(Context& context) {
    page_.set(report_document(*report_), report_);
    bars_ = bars_of(*report_);
    for (size_t at = 0; at < page_.sections().size(); ++at) {
      const Table* table = std::get_if<Table>(&page_.sections()[at]);
      if (table == nullptr) continue;
      if (table->prose) story_end_ = at + 1;
      if ((table->prose && at == 0) || table->key == "last_lines") post_mortem_end_ = at + 1;
    }
    page_.prose_links = [this, &context](const Table& table, size_t row, bool clicked) {
      const Cell title = cell_at(table, row, "title");
      const auto finding =
          std::ranges::find(report_->findings, title, [](const Finding& it) { return Cell(it.title); });
      if (finding != report_->findings.end()) draw_evidence_links(context, *report_, *finding, clicked);
    };
    page_.on_open = [&context](const Table& table, size_t row) {
      const Cell name = cell_at(table, row, "name");
      if (const auto* words = std::get_if<std::string>(&name)) context.show_on_timeline({.search = *words});
    };
  }

  std::shared_ptr<Report> report_;
  DocumentView page_;
  std::vector<Bar> bars_;
  size_t post_mortem_end_ = 0;  // In the page's sections.
  size_t story_end_ = 0;        // Only figures come after it.
};

}  // namespace

std::unique_ptr<Panel> make_overview_panel() { return std::make_unique<OverviewPanel>(); }

}  // namespace hindsight::viewer
