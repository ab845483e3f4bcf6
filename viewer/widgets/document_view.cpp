#include "viewer/widgets/document_view.h"

#include <algorithm>

#include "analyzer/units.h"
#include "cli/output/cells.h"
#include "cli/output/layout.h"
#include "viewer/platform/probe.h"
#include "viewer/theme.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

constexpr size_t kMostRowsOnPage = 15;
constexpr size_t kMostProseRows = 200;

void draw_record(const Record& record) {
  float label_width = 0;
  for (const auto& [heading, cell] : record.entries)
    label_width = std::max(label_width, text_width(heading.label));
  label_width = std::min(label_width, 0.45F * ImGui::GetContentRegionAvail().x);
  for (const auto& [heading, cell] : record.entries) {
    if (!heading.label.empty()) {
      const float left = ImGui::GetCursorPosX();
      text(fit_text(heading.label, label_width), theme().faint_text);
      ImGui::SameLine();
      ImGui::SetCursorPosX(left + label_width + em());
    }
    ImGui::BeginGroup();
    for (const std::string& line : cell_lines(cell, heading.unit)) {
      if (heading.unit != Unit::symbol) {
        wrapped_text(line);
      } else if (text(fit_text(line, ImGui::GetContentRegionAvail().x)); ImGui::IsItemHovered()) {
        tooltip(line);
      }
      probe_item("entry", line);
    }
    ImGui::EndGroup();
  }
}

// A tag, a title and paragraphs, with a stripe of the tag's colour. True if the title was clicked.
bool draw_card(const Table& table, size_t row, bool clickable, ImU32& colour) {
  bool clicked = false;
  int shown = 0;
  for (size_t column = 0; column < table.headings.size(); ++column) {
    const Heading& heading = table.headings[column];
    if (heading.importance == Importance::data_only) continue;
    for (const std::string& line : cell_lines(table.at(row, column), heading.unit)) {
      if (shown == 0) {
        text(line, colour = tag_colour(line), theme().bold);
        ImGui::SameLine();
      } else if (shown == 1) {
        wrapped_text(line, 0, theme().bold);
        probe_item("finding", line);
        if (clickable && ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
        clicked = ImGui::IsItemClicked();
      } else if (!line.empty()) {
        const bool is_advice = heading.key == "advice";
        wrapped_text(is_advice ? "→ " + line : line, is_advice ? 0 : theme().faint_text);
      }
      ++shown;
    }
  }
  return clicked;
}

}  // namespace

ImU32 tag_colour(std::string_view tag) {
  if (tag == "equivalent") return theme().accent;
  const std::array colours{theme().faint_text, theme().error, theme().warning, theme().good};
  return colours[static_cast<size_t>(tone_of(tag))];
}

void draw_headline(std::string_view verdict, std::string_view words) {
  std::string title(verdict);
  for (char& c : title) c = c == '-' ? ' ' : static_cast<char>(std::toupper(c));
  text(title, tag_colour(verdict), theme().heading);
  probe_value("verdict", title);
  ImGui::SameLine();
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() + em(0.2F));
  wrapped_text(words, 0, theme().bold);
}

void DocumentView::set(const Document& document, const std::shared_ptr<const void>& owner) {
  sections_ = visible_sections(document);
  tables_.clear();
  shows_all_.assign(sections_.size(), false);
  opened_.reset();
  for (const Section& section : sections_) {
    TableView& view = tables_.emplace_back();
    if (const Table* table = std::get_if<Table>(&section)) view.set(*table, owner);
  }
}

void DocumentView::draw_prose(size_t section) {
  const Table& table = tables_[section].table();
  const size_t rows =
      std::min({table.rows, kMostProseRows, shows_all_[section] ? SIZE_MAX : table.notable_rows});
  for (size_t row = 0; row < rows; ++row) {
    const ImVec2 start = ImGui::GetCursorScreenPos();
    ImU32 colour = 0;
    ImGui::Indent(em(0.9F));
    const bool clicked = draw_card(table, row, prose_links != nullptr, colour);
    if (prose_links) prose_links(table, row, clicked);
    ImGui::Unindent(em(0.9F));
    const float bottom = ImGui::GetCursorScreenPos().y - ImGui::GetStyle().ItemSpacing.y;
    ImGui::GetWindowDrawList()->AddRectFilled(start, {start.x + em(0.2F), bottom}, colour);
    ImGui::Dummy({0, em(0.3F)});
  }
  if (rows == table.rows || !link("more", "Show " + count_text(table.rows - rows) + " more")) return;
  if (table.rows > kMostProseRows) opened_ = section;
  shows_all_[section] = true;
}

void DocumentView::draw_table(size_t section) {
  TableView& view = tables_[section];
  const Table& table = view.table();
  const size_t rows = std::min({table.rows, table.notable_rows, kMostRowsOnPage});
  if (rows > 0) view.draw_first(rows);
  if (view.opened() && on_open) on_open(table, *view.opened());
  if (rows < table.rows && link("more", "Show all " + counted(table.rows, "row"))) opened_ = section;
}

void DocumentView::draw(size_t first, size_t end) {
  for (size_t at = first; at < std::min(end, sections_.size()); ++at) {
    const std::string& title =
        std::visit([](const auto& it) -> const std::string& { return it.title; }, sections_[at]);
    if (!title.empty()) heading(title);
    const Table* table = std::get_if<Table>(&sections_[at]);
    if (table == nullptr) {
      draw_record(std::get<Record>(sections_[at]));
    } else if (table->rows == 0) {
      wrapped_text(table->if_empty, theme().faint_text);
    } else {
      table->prose ? draw_prose(at) : draw_table(at);
    }
  }
}

bool DocumentView::draw_opened_table() {
  if (!opened_) return false;
  TableView& view = tables_[*opened_];
  if (button("← Back")) opened_.reset();
  ImGui::SameLine();
  text(view.table().title, 0, theme().bold);
  view.draw();
  if (view.opened() && on_open) on_open(view.table(), *view.opened());
  return true;
}

}  // namespace hindsight::viewer
