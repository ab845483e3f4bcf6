#include <imgui.h>
#include <imgui_stdlib.h>

#include <mutex>

#include "analyzer/sql/engine.h"
#include "analyzer/sql/schema.h"
#include "cli/output/cells.h"
#include "viewer/panels/evidence.h"
#include "viewer/panels/panel.h"
#include "viewer/platform/compat.h"
#include "viewer/platform/probe.h"
#include "viewer/theme.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/table_view.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

constexpr const char* kFirstQuery =
    "SELECT origin, id, start_ns, duration_ns, device, stream, name\n"
    "FROM kernels ORDER BY duration_ns DESC LIMIT 100";

// The engine keeps what it has read, so one serves every query. A cancelled query may still hold it.
class Session {
 public:
  explicit Session(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  Table run(const std::string& query, JobControl& control) {
    const std::lock_guard lock(mutex_);
    control_ = &control;
    if (!engine_)
      engine_.emplace(open_reader(paths_, [this](double fraction) { control_->report(fraction); }));
    return engine_->table(query, SIZE_MAX, control.stop_token());
  }

 private:
  std::vector<std::string> paths_;
  std::mutex mutex_;
  JobControl* control_ = nullptr;
  std::optional<sql::Engine> engine_;
};

std::optional<TimelineRequest> place_of(const Table& table, size_t row) {
  const auto number = [&](const char* key) -> std::optional<int64_t> {
    const Cell cell = cell_at(table, row, key);
    const auto* whole = std::get_if<int64_t>(&cell);
    // Anything larger is no time, and would overflow on the way to the timeline's clock.
    return whole != nullptr && *whole > INT64_MIN / 4 && *whole < INT64_MAX / 4 ? std::optional(*whole)
                                                                                : std::nullopt;
  };
  const std::optional<int64_t> start = number("start_ns");
  if (!start) return std::nullopt;
  const int64_t end = number("end_ns").value_or(*start + number("duration_ns").value_or(0));
  return TimelineRequest{{*start, std::max(*start, end)},
                         TimelineRequest::Clock::into_run,
                         static_cast<uint32_t>(number("origin").value_or(0)),
                         number("id")};
}

void draw_schema(std::string& query) {
  text("Tables", 0, theme().bold);
  for (const sql::DeclaredTable& table : sql::declared_tables()) {
    const bool open = ImGui::TreeNodeEx(table.name.c_str(), ImGuiTreeNodeFlags_SpanAvailWidth);
    if (ImGui::IsItemHovered()) tooltip(table.meaning);
    if (!open) continue;
    if (link("select", "Select from it")) query = "SELECT * FROM " + table.name + " LIMIT 1000";
    for (const sql::DeclaredColumn& column : table.columns) {
      text(column.name, theme().faint_text);
      if (ImGui::IsItemHovered()) tooltip(column.meaning);
    }
    ImGui::TreePop();
  }
}

class SqlPanel final : public Panel {
 public:
  void draw(Context& context) override {
    if (!session_) {
      session_ = std::make_shared<Session>(context.inputs);
      run();
    }
    split(
        "sql", Split::side_by_side, 0.84F,
        [&] {
          split(
              "query", Split::stacked, 0.24F, [&] { draw_editor(); }, [&] { draw_result(context); });
        },
        [&] { draw_schema(query_); }, ImGui::GetContentRegionAvail().x - em(12));
  }

 private:
  void run() {
    job_.start(
        [session = session_, query = query_](JobControl& control) { return session->run(query, control); });
    std::erase(history_, query_);
    history_.insert(history_.begin(), query_);
    shown_ = false;
  }

  void draw_editor() {
    push_font(theme().mono);
    ImGui::InputTextMultiline("##query", &query_, {-1, -ImGui::GetFrameHeightWithSpacing()});
    probe_item("query", query_);
    ImGui::PopFont();
    if (button("Run") || (ImGui::GetIO().KeyCtrl && key_pressed(Key::enter))) run();
    ImGui::SameLine();
    if (button("History")) ImGui::OpenPopup("history");
    ImGui::SameLine();
    text(fit_text("Ctrl+Enter runs. A double click on a row with start_ns shows it on the timeline.",
                  ImGui::GetContentRegionAvail().x),
         theme().faint_text);
    if (!ImGui::BeginPopup("history")) return;
    for (const std::string& earlier : history_) {
      if (!link("earlier query", earlier.substr(0, 200))) continue;
      query_ = earlier;
      ImGui::CloseCurrentPopup();
    }
    ImGui::EndPopup();
  }

  void draw_result(Context& context) {
    push_font(job_.error().empty() ? theme().regular : theme().mono);
    if (job_status(job_, "Running")) run();
    ImGui::PopFont();
    if (job_.result() == nullptr) return;
    if (!std::exchange(shown_, true)) result_.set(*job_.result(), nullptr);
    result_.draw();
    if (const auto place = result_.opened() ? place_of(result_.table(), *result_.opened()) : std::nullopt)
      context.show_on_timeline(*place);
  }

  std::shared_ptr<Session> session_;
  std::string query_ = kFirstQuery;
  std::vector<std::string> history_;
  Job<Table> job_;
  TableView result_;
  bool shown_ = false;
};

}  // namespace

std::unique_ptr<Panel> make_sql_panel() { return std::make_unique<SqlPanel>(); }

}  // namespace hindsight::viewer
