#include <filesystem>

#include "analyzer/findings_table.h"
#include "analyzer/logs/findings.h"
#include "analyzer/report.h"
#include "analyzer/units.h"
#include "cli/output/plain_text.h"
#include "formats/attachments.h"
#include "viewer/panels/evidence.h"
#include "viewer/panels/loaded_logs.h"
#include "viewer/panels/panel.h"
#include "viewer/platform/compat.h"
#include "viewer/platform/probe.h"
#include "viewer/theme.h"
#include "viewer/widgets/document_view.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

// The text gets nearly all the room. What is left out is shown for the selected line, and exported.
Table narrow_table(const SomeLines& lines, bool several_files) {
  Table table = lines_table(lines.entries(), lines.all->spool, lines.all->origins);
  size_t file_column = 0;
  for (Heading& heading : table.headings) {
    if (heading.key == "file") file_column = &heading - table.headings.data();
    if (heading.key == "time") heading = {"time", "Time", Unit::identifier, Importance::high};
    if (heading.key != "time" && heading.key != "line" && heading.key != "text")
      heading.importance = Importance::data_only;
  }
  if (!several_files) return table;
  table.headings.insert(table.headings.begin() + file_column,
                        {"", "File", Unit::identifier, Importance::high});
  table.at = [at = std::move(table.at), file_column](size_t row, size_t column) -> Cell {
    if (column != file_column) return at(row, column - (column > file_column ? 1 : 0));
    const std::filesystem::path path = std::get<std::string>(at(row, column));
    return cut_middle(printable(path.filename().string()), 20);
  };
  return table;
}

Table sources_table(const std::vector<LogSource>& sources) {
  const auto count = [](int64_t LogSource::*member) {
    return [member](const LogSource& it) { return it.lines > 0 ? Cell(it.*member) : Cell(); };
  };
  return table_of<LogSource>("files", "Files", sources,
                             {{{"lines", "Log lines", Unit::count}, count(&LogSource::lines)},
                              {{"errors", "Errors", Unit::count}, count(&LogSource::errors)},
                              {{"warnings", "Warnings", Unit::count}, count(&LogSource::warnings)},
                              {{"file", "File", Unit::path}, [](const LogSource& it) { return it.name; }}});
}

// The table refers to `content`, which must outlive it.
Table content_table(std::string_view content) {
  const auto lines = std::make_shared<std::vector<std::string_view>>();
  if (!is_plain_text(content)) content = "(This is not text. `hindsight unpack` writes it to a folder.)";
  while (!content.empty()) {
    lines->push_back(content.substr(0, content.find('\n')));
    content.remove_prefix(std::min(lines->back().size() + 1, content.size()));
  }
  Table table{
      "content", "", {{"line", "Line", Unit::identifier}, {"text", "Text", Unit::sentence}}, lines->size()};
  table.at = [lines](size_t row, size_t column) -> Cell {
    if (column == 0) return static_cast<int64_t>(row + 1);
    std::string line((*lines)[row]);
    std::ranges::replace(line, '\t', ' ');
    return line;
  };
  return table;
}

class LogsPanel final : public Panel {
 public:
  void draw(Context& context) override {
    static constexpr std::array kTabs{"Lines", "Incidents", "Files"};
    if (context.log_request) tab_ = 0;
    const size_t tab = tabs(kTabs, tab_, &context.wanted_tab);
    if (tab == 1) return draw_incidents(context);
    if (!load(context)) return;
    if (tab == 2 && !all_->sources.empty()) return draw_files();
    if (all_->entries.empty()) {
      return wrapped_text(
          "These inputs hold no log lines. Open logs or a bundle together with a capture to see "
          "them on one clock.",
          theme().faint_text);
    }
    draw_lines(context);
  }

 private:
  bool load(const Context& context) {
    if (all_) return true;
    if (!reading_.started()) {
      reading_.start([paths = context.inputs](JobControl& control) {
        return std::make_shared<const AllLines>(paths, control);
      });
    }
    if (job_status(reading_, "Reading logs")) reading_.forget();
    if (reading_.result() == nullptr) return false;
    all_ = *reading_.result();
    files_.set(sources_table(all_->sources), all_);
    table_.font = &theme().mono;
    table_.toolbar = [this] { draw_filters(); };
    table_.row_colour = [this](size_t row) -> ImU32 {
      const int64_t severity = line_at(row).first.severity;
      return severity == kMissing || severity > kWarning ? 0
             : severity == kWarning                      ? theme().warning
                                                         : theme().error;
    };
    filter();
    return true;
  }

  std::pair<logs::Line, std::string_view> line_at(size_t row) const {
    return all_->spool.at(shown_->entries()[row].offset);
  }

  void filter() {
    filtering_.start(
        [all = all_, wanted = wanted_](JobControl& control) { return filter_lines(all, wanted, control); });
  }

  void draw_filters() {
    ImGui::SetNextItemWidth(std::min(em(20), 0.3F * ImGui::GetContentRegionAvail().x));
    if (ImGui::GetIO().KeyCtrl && key_pressed(letter('F'))) ImGui::SetKeyboardFocusHere();
    if (text_input("filter", "Text or regular expression", wanted_.words)) filter();
    static constexpr std::array kLevels{"All", "Warnings", "Errors"};
    for (int level = 0; level < std::ssize(kLevels); ++level) {
      ImGui::SameLine();
      if (ImGui::RadioButton(kLevels[level], &wanted_.level, level)) filter();
      probe_item("level", kLevels[level]);
    }
    if (wanted_.source != nullptr) {
      ImGui::SameLine();
      if (button("All files")) {
        wanted_.source = nullptr;
        filter();
      }
    }
    if (filtering_.running() && filtering_.fraction() > 0) {
      ImGui::SameLine();
      text("Filtering… " + percent_text(filtering_.fraction()), theme().faint_text);
    }
  }

  // The selected line stays selected if it passes the new filter.
  void take_filtered_lines() {
    const size_t offset = table_.selected() ? shown_->entries()[*table_.selected()].offset : SIZE_MAX;
    shown_ = *filtering_.result();
    filtering_.forget();
    table_.set(narrow_table(*shown_, all_->several_logs), shown_);
    const std::vector<LogEntry>& entries = shown_->entries();
    if (offset != SIZE_MAX)
      table_.select(std::ranges::find(entries, offset, &LogEntry::offset) - entries.begin());
  }

  void follow(Context& context) {
    const std::vector<LogEntry>& entries = shown_->entries();
    if (context.log_request && shown_->filtered) {
      wanted_ = {};
      if (!filtering_.started()) filter();
    } else if (context.log_request) {
      const LogRequest request = *std::exchange(context.log_request, {});
      const auto is_cited = [&](const LogEntry& entry) {
        const logs::Line line = all_->spool.at(entry.offset).first;
        return line.number == request.line && all_->source(line).name == request.file;
      };
      table_.select(std::ranges::find_if(entries, is_cited) - entries.begin());
    } else if (context.cursor_unix_ns != cursor_unix_ns_ && context.cursor_unix_ns && !entries.empty()) {
      const auto distance = [time = *context.cursor_unix_ns](const LogEntry& it) {
        return std::abs(it.unix_ns - time);
      };
      table_.select(std::ranges::min_element(entries, {}, distance) - entries.begin());
    }
    cursor_unix_ns_ = context.cursor_unix_ns;
  }

  void draw_lines(Context& context) {
    if (filtering_.result() != nullptr) take_filtered_lines();
    if (!shown_) return;
    follow(context);
    pane("lines", {0, -em(5)}, [&] { table_.draw(); });
    ImGui::Separator();
    pane("line", {},
         [&] { table_.selected() ? draw_selected(context, *table_.selected()) : draw_assumptions(); });
  }

  void draw_selected(Context& context, size_t row) {
    const auto [line, words] = line_at(row);
    const int64_t time = shown_->entries()[row].unix_ns;
    if (time >= 0 && table_.picked()) context.cursor_unix_ns = cursor_unix_ns_ = time;
    if (link("evidence", "Show on the timeline") || table_.opened())
      context.show_on_timeline(all_->request_for(shown_->entries()[row]));
    ImGui::SameLine(0, em());
    std::string about =
        all_->source(line).name + (line.number == kMissing ? "" : ":" + std::to_string(line.number));
    for (const std::string& fact : {line.group->source, line.group->host, severity_name(line.severity)})
      about += fact.empty() ? "" : "  ·  " + fact;
    text(about, theme().faint_text);
    wrapped_text(words, 0, theme().mono);
    probe_value("selected line", words);
  }

  void draw_assumptions() const {
    text("Select a line to read all of it and to move the timeline's cursor there.", theme().faint_text);
    for (const std::string& assumption : all_->assumptions) wrapped_text(assumption, theme().faint_text);
  }

  void draw_files() {
    if (opened_file_ != nullptr) {
      const std::string& name = opened_file_->name;
      if (button("← Back")) opened_file_ = nullptr;
      ImGui::SameLine();
      text(name, 0, theme().bold);
      return content_.draw();
    }
    text("A click shows the lines of one file.", theme().faint_text);
    files_.draw();
    if (!files_.picked()) return;
    const LogSource& source = all_->sources[*files_.picked()];
    if (source.lines == 0) {
      opened_file_ = &source;
      content_.font = &theme().mono;
      return content_.set(content_table(source.content), all_);
    }
    wanted_ = {.source = &source};
    tab_ = 0;
    filter();
  }

  void draw_incidents(Context& context) {
    if (!report_) {
      if (!(report_ = context.report.get(context.inputs))) return;
      const LogDiagnosis& logs = report_->logs;
      const auto findings = std::make_shared<std::pair<std::vector<Finding>, std::shared_ptr<Report>>>();
      findings->second = report_;
      for (const Problem& problem : logs.problems) findings->first.push_back(finding_of(problem));
      Table problems = findings_table(findings->first);
      problems.title = "Problems in the logs";
      problems.if_empty = "None of the problems that Hindsight knows.";
      incidents_.set({problems, gpu_incidents_table(logs, report_->analysis.origins), log_files_table(logs)},
                     findings);
      incidents_.prose_links = [findings, &context](const Table&, size_t row, bool clicked) {
        draw_evidence_links(context, *findings->second, findings->first[row], clicked);
      };
    }
    if (!incidents_.draw_opened_table()) pane("incidents", {}, [&] { incidents_.draw(); });
  }

  size_t tab_ = 0;
  Job<std::shared_ptr<const AllLines>> reading_;
  std::shared_ptr<const AllLines> all_;
  WantedLines wanted_;
  Job<std::shared_ptr<const SomeLines>> filtering_;
  std::shared_ptr<const SomeLines> shown_;
  TableView table_;
  TableView files_;
  const LogSource* opened_file_ = nullptr;
  TableView content_;
  std::optional<int64_t> cursor_unix_ns_;
  std::shared_ptr<Report> report_;
  DocumentView incidents_;
};

}  // namespace

std::unique_ptr<Panel> make_logs_panel() { return std::make_unique<LogsPanel>(); }

}  // namespace hindsight::viewer
