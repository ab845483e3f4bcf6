#include "viewer/widgets/table_view.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/units.h"
#include "cli/output/layout.h"
#include "cli/output/short_names.h"
#include "viewer/platform/compat.h"
#include "viewer/platform/probe.h"
#include "viewer/theme.h"
#include "viewer/widgets/table_export.h"
#include "viewer/widgets/table_order.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

constexpr size_t kMostColumns = 64;  // ImGui's limit.
constexpr size_t kMeasuredRows = 100;
constexpr size_t kMostScannedRows = 20'000;
constexpr size_t kPageRows = 64;  // Names are shortened this many at a time, so that they stay distinct.
constexpr size_t kMostCopiedRows = 100'000;
constexpr float kComfortableText = 32;
constexpr float kPaintedWidth = 11;
constexpr double kRowsForWheelStep = 3;

bool is_numeric(const Heading& heading) { return heading.unit >= Unit::identifier; }

bool is_blank(const Cell& cell) { return cell.index() == 0 || cell_text(cell, Unit::text).empty(); }

float row_height() { return ImGui::GetTextLineHeight() + 2 * ImGui::GetStyle().CellPadding.y; }

}  // namespace

void TableView::set(Table table, std::shared_ptr<const void> owner) {
  table_ = {new Table(std::move(table)), [owner = std::move(owner)](const Table* it) { delete it; }};
  measured_font_size_ = 0;
  first_place_ = 0;
  selected_ = sorted_by_ = std::nullopt;
  order_ = nullptr;
  wants_selection_in_view_ = false;
  filter_.clear();
  ordering_.forget();
}

std::optional<size_t> TableView::place_of(size_t row) const {
  if (!order_) return row;
  const auto found = std::ranges::find(*order_, row);
  return found == order_->end() ? std::nullopt : std::optional<size_t>(found - order_->begin());
}

void TableView::select(size_t row) {
  if (row >= table_->rows) return;
  selected_ = row;
  wants_selection_in_view_ = true;
}

void TableView::reorder() {
  ordering_.start([table = table_, filter = filter_, column = sorted_by_,
                   descending = descending_](JobControl& control) -> Order {
    if (filter.empty() && !column) return nullptr;
    return std::make_shared<std::vector<uint32_t>>(order_rows(*table, filter, column, descending, control));
  });
}

void TableView::measure_columns(size_t rows) {
  measured_.clear();
  measured_rows_ = rows;
  for (size_t index = 0; index < table_->headings.size(); ++index) {
    const Heading& heading = table_->headings[index];
    if (heading.importance == Importance::data_only) continue;
    // The first rows, and as many from all over the table.
    float width = painters.contains(heading.key) ? em(kPaintedWidth) : 0;
    for (size_t sample = 0; sample < std::min(rows, 2 * kMeasuredRows); ++sample) {
      const bool spread = sample >= kMeasuredRows && rows > 2 * kMeasuredRows;
      const Cell cell =
          table_->at(spread ? (sample - kMeasuredRows + 1) * (rows - 1) / kMeasuredRows : sample, index);
      if (cell.index() != 0) width = std::max(width, text_width(cell_text(cell, heading.unit)));
    }
    bool all_unknown = width == 0 && rows > 0 && rows <= kMostScannedRows;
    for (size_t row = 0; all_unknown && row < rows; ++row) all_unknown = is_blank(table_->at(row, index));
    const bool is_named = heading.importance == Importance::essential && heading.unit <= Unit::sentence;
    if (is_named || !all_unknown)
      measured_.push_back({index, std::max(width, text_width(column_label(heading)) + em(0.9F))});
  }
  measured_font_size_ = em();
  fitted_width_ = 0;
}

// As in a terminal: minor columns go before texts get cramped, and then the widest texts give way.
void TableView::fit_columns(float room) {
  columns_ = measured_;
  const auto heading_of = [&](const Column& column) -> const Heading& {
    return table_->headings[column.index];
  };
  const auto total_with = [&](float widest_text) {
    float total = 0;
    for (Column& column : columns_) {
      column.width = std::ceil(is_numeric(heading_of(column)) ? column.natural_width
                                                              : std::min(column.natural_width, widest_text));
      total += column.width + 2 * ImGui::GetStyle().CellPadding.x + 1;
    }
    return total;
  };
  while (!columns_.empty() && total_with(std::min(em(kComfortableText), 0.45F * room)) > room) {
    const auto least = std::ranges::max_element(columns_.rbegin(), columns_.rend(), {},
                                                [&](const Column& it) { return heading_of(it).importance; });
    if (heading_of(*least).importance == Importance::essential) break;
    columns_.erase(std::next(least).base());
  }
  columns_.resize(std::min(columns_.size(), kMostColumns));
  float widest_text = total_with(em(10)) > room ? em(kComfortableText) : em(10);
  for (int step = 4096; step > 0; step /= 2) {
    if (total_with(widest_text + step) <= room) widest_text += step;
  }
  // Rows that were not measured may hold longer texts.
  const float spare = room - total_with(widest_text);
  if (spare > 0 && !columns_.empty() && !is_numeric(heading_of(columns_.back())))
    columns_.back().width += spare;
  short_names_.clear();
  ++generation_;
}

const std::string& TableView::short_name(size_t place, size_t column, float width) {
  if (short_names_.size() > 256) short_names_.clear();
  const size_t page = place / kPageRows;
  std::vector<std::string>& names = short_names_[{page, column, static_cast<size_t>(width)}];
  if (!names.empty()) return names[place % kPageRows];
  const Unit unit = table_->headings[column].unit;
  std::vector<std::string> whole;
  for (size_t at = page * kPageRows; at < std::min(shown_rows(), (page + 1) * kPageRows); ++at)
    whole.push_back(cell_text(table_->at(row_at(at), column), unit));
  names = shorten_names(whole, unit, std::max(width / em(0.48F), 4.F));
  for (size_t at = 0; at < names.size(); ++at) {
    if (text_width(whole[at]) <= width + 1) names[at] = whole[at];
  }
  return names[place % kPageRows];
}

void TableView::draw_cell(size_t place, size_t column) {
  const size_t row = row_at(place);
  const Heading& heading = table_->headings[column];
  const ImVec2 min = ImGui::GetCursorScreenPos();
  const float width = std::max(ImGui::GetContentRegionAvail().x, 1.F);
  const ImVec2 max(min.x + width, min.y + em());
  const Cell cell = table_->at(row, column);
  const std::string whole = cell_text(cell, heading.unit);
  bool cut = false;
  if (const auto painter = painters.find(heading.key); painter != painters.end()) {
    painter->second(row, min, max);
    cut = cell.index() != 0;
  } else {
    if (const auto* share = std::get_if<double>(&cell); share != nullptr && heading.unit == Unit::fraction) {
      const float left = max.x - width * std::clamp(static_cast<float>(*share), 0.F, 1.F);
      ImGui::GetWindowDrawList()->AddRectFilled({left, min.y}, max, with_alpha(theme().accent, 0.2F));
    }
    cut = text_width(whole) > width + 1;
    const bool is_name = heading.unit == Unit::symbol || heading.unit == Unit::path;
    const std::string shown =
        !cut ? whole : fit_text(is_name ? short_name(place, column, width) : whole, width);
    const ImU32 colour = cell.index() == 0 ? theme().faint_text : row_colour ? row_colour(row) : 0;
    draw_text({is_numeric(heading) ? max.x - text_width(shown) : min.x, min.y},
              colour != 0 ? colour : theme().text, shown);
  }
  if (probing()) probe_area(table_->key + ":" + heading.label, whole, min, max);
  if (!ImGui::IsWindowHovered() || !ImGui::IsMouseHoveringRect(min, max)) return;
  menu_column_ = column;
  if (cut) tooltip(whole);
}

void TableView::draw_header() {
  ImGui::TableNextRow(ImGuiTableRowFlags_Headers);
  for (const Column& column : columns_) {
    if (!ImGui::TableNextColumn()) continue;
    const Heading& heading = table_->headings[column.index];
    const ImVec2 min = ImGui::GetCursorScreenPos();
    const float width = ImGui::GetContentRegionAvail().x;
    ImGui::PushID(static_cast<int>(column.index));
    if (ImGui::Selectable("##sort", false, toolbar ? ImGuiSelectableFlags_Disabled : 0)) {
      descending_ = sorted_by_ == column.index ? !descending_ : is_numeric(heading);
      sorted_by_ = column.index;
      reorder();
    }
    probe_item("header", heading.label);
    ImGui::PopID();
    const char* arrow = sorted_by_ != column.index ? "" : descending_ ? "▾" : "▴";
    const std::string label =
        fit_text(is_numeric(heading) ? arrow + column_label(heading) : column_label(heading) + arrow, width);
    draw_text({is_numeric(heading) ? min.x + width - text_width(label) : min.x, min.y},
              sorted_by_ == column.index ? theme().text : theme().faint_text, label);
  }
}

void TableView::draw_rows(size_t count, ImVec2 size) {
  picked_ = opened_ = std::nullopt;
  if (const Order* order = ordering_.result()) {
    order_ = *order;
    ordering_.forget();
    short_names_.clear();
    first_place_ = 0;
  }
  const size_t reachable = size.y == 0 && !order_ ? count : table_->rows;
  if (measured_font_size_ != em() || measured_rows_ != reachable) measure_columns(reachable);
  constexpr int kWidthStep = 16;
  const int room = static_cast<int>(size.x - em(0.3F)) / kWidthStep * kWidthStep;
  if (std::exchange(fitted_width_, room) != room) fit_columns(room);
  if (columns_.empty()) return;

  float needed = 0;
  for (const Column& column : columns_) needed += column.width + 2 * ImGui::GetStyle().CellPadding.x + 1;
  const bool too_wide = needed > size.x;
  if (size.y == 0) size.y = (count + 1) * row_height() + (too_wide ? ImGui::GetStyle().ScrollbarSize : 0);
  ImGui::PushID(generation_);
  const bool visible =
      ImGui::BeginTable("rows", static_cast<int>(columns_.size()),
                        ImGuiTableFlags_RowBg | ImGuiTableFlags_Resizable | ImGuiTableFlags_ScrollX |
                            ImGuiTableFlags_NoSavedSettings | ImGuiTableFlags_NoBordersInBodyUntilResize |
                            ImGuiTableFlags_PadOuterX,
                        size);
  if (!visible) return ImGui::PopID();
  for (const Column& column : columns_)
    ImGui::TableSetupColumn("", ImGuiTableColumnFlags_WidthFixed, column.width);
  draw_header();
  const auto first = static_cast<size_t>(first_place_);
  for (size_t place = first; place < std::min(first + count, shown_rows()); ++place) {
    const size_t row = row_at(place);
    ImGui::PushID(static_cast<int>(place - first));
    ImGui::TableNextRow();
    for (const Column& column : columns_) {
      const bool in_view = ImGui::TableNextColumn();
      if (in_view) draw_cell(place, column.index);
      if (&column != &columns_.front()) continue;
      if (selectable_row(selected_ == row)) {
        selected_ = picked_ = row;
        if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) opened_ = row;
      }
      if (selected_ == row) probe_item("selected row", std::to_string(row));
      if (ImGui::IsItemClicked(ImGuiMouseButton_Right)) selected_ = picked_ = row;
    }
    ImGui::PopID();
  }
  if (ImGui::IsWindowHovered() && ImGui::IsMouseReleased(ImGuiMouseButton_Right)) ImGui::OpenPopup("menu");
  draw_menu();
  if (ImGui::IsWindowFocused() && selected_) use_keys(count);
  ImGui::EndTable();
  ImGui::PopID();
}

void TableView::use_keys(size_t page_rows) {
  const auto rows = static_cast<int64_t>(shown_rows());
  const auto page = static_cast<int64_t>(page_rows);
  for (const auto& [key, step] : {std::pair(Key::down, int64_t{1}),
                                  {Key::up, -1},
                                  {Key::page_down, page},
                                  {Key::page_up, -page},
                                  {Key::end, rows},
                                  {Key::home, -rows}}) {
    if (!key_pressed(key) || rows == 0) continue;
    select(row_at(std::clamp<int64_t>(place_of(*selected_).value_or(0) + step, 0, rows - 1)));
    picked_ = selected_;
  }
  if (key_pressed(Key::enter)) opened_ = selected_;
  if (ImGui::GetIO().KeyCtrl && key_pressed(letter('C'))) copy_selected();
}

std::vector<size_t> TableView::copied_columns() const {
  std::vector<size_t> columns(measured_.size());
  std::ranges::transform(measured_, columns.begin(), &Column::index);
  return columns;
}

void TableView::copy_selected() const {
  ImGui::SetClipboardText(row_text(*table_, *selected_, copied_columns()).c_str());
}

Table TableView::as_shown() const {
  Table shown = *table_;
  shown.rows = shown_rows();
  shown.notable_rows = SIZE_MAX;
  shown.data_only = false;
  if (shown.key.empty()) shown.key = "rows";
  shown.at = [table = table_, order = order_](size_t place, size_t column) {
    return table->at(order ? (*order)[place] : place, column);
  };
  return shown;
}

void TableView::draw_menu() {
  if (!ImGui::BeginPopup("menu")) return;
  if (ImGui::MenuItem("Copy cell", nullptr, false, selected_.has_value())) {
    const Cell cell = table_->at(*selected_, menu_column_);
    ImGui::SetClipboardText(cell_text(cell, table_->headings[menu_column_].unit).c_str());
  }
  if (ImGui::MenuItem("Copy row", "Ctrl+C", false, selected_.has_value())) copy_selected();
  if (ImGui::MenuItem("Copy all rows", nullptr, false, shown_rows() <= kMostCopiedRows))
    copy_rows(as_shown(), copied_columns());
  if (ImGui::MenuItem("Export as CSV…")) export_rows(as_shown());
  ImGui::EndPopup();
}

void TableView::draw_toolbar() {
  if (toolbar) {
    toolbar();
  } else {
    ImGui::SetNextItemWidth(std::min(em(18), 0.35F * ImGui::GetContentRegionAvail().x));
    if (ImGui::GetIO().KeyCtrl && key_pressed(letter('F'))) ImGui::SetKeyboardFocusHere();
    if (text_input("filter", "Filter", filter_)) reorder();
  }
  const float buttons =
      text_width("CopyExport…") + 4 * ImGui::GetStyle().FramePadding.x + ImGui::GetStyle().ItemSpacing.x;
  ImGui::SameLine();
  const float right = ImGui::GetCursorPosX() + ImGui::GetContentRegionAvail().x - buttons;
  std::string status =
      (shown_rows() < table_->rows ? count_text(shown_rows()) + " of " : "") + counted(table_->rows, "row");
  if (measured_.size() > kMostColumns) status += ", of which Export has all columns";
  probe_value(table_->key + " rows", status);
  if (ordering_.running() && ordering_.fraction() > 0)
    status = "Working… " + percent_text(ordering_.fraction());
  text(fit_text(status, right - ImGui::GetCursorPosX() - em(0.5F)), theme().faint_text);
  ImGui::SameLine(right);
  ImGui::BeginDisabled(shown_rows() > kMostCopiedRows);
  if (button("Copy")) copy_rows(as_shown(), copied_columns());
  ImGui::EndDisabled();
  ImGui::SameLine();
  if (button("Export…")) export_rows(as_shown());
}

// ImGui scrolls by floats, which cannot tell rows apart past a million, so the table keeps its own place.
void TableView::draw_scroll_bar(size_t page_rows, ImVec2 size) {
  const double last = static_cast<double>(shown_rows() - page_rows);
  ImGui::InvisibleButton("scroll", size);
  probe_item("scroll bar");
  const ImVec2 min = ImGui::GetItemRectMin();
  const float grip = std::max(size.y * page_rows / shown_rows(), std::min(em(1.5F), size.y / 2));
  const auto grip_top = [&] { return min.y + static_cast<float>(first_place_ / last) * (size.y - grip); };
  const float mouse = ImGui::GetMousePos().y;
  if (ImGui::IsItemActivated())
    held_at_ = mouse >= grip_top() && mouse < grip_top() + grip ? mouse - grip_top() : grip / 2;
  if (ImGui::IsItemActive())
    first_place_ = last * std::clamp((mouse - held_at_ - min.y) / (size.y - grip), 0.F, 1.F);
  const bool lit = ImGui::IsItemHovered() || ImGui::IsItemActive();
  ImGui::GetWindowDrawList()->AddRectFilled(
      {min.x + size.x / 4, grip_top()}, {min.x + size.x * 0.85F, grip_top() + grip},
      ImGui::GetColorU32(lit ? ImGuiCol_ScrollbarGrabHovered : ImGuiCol_ScrollbarGrab), size.x);
}

void TableView::draw() {
  ImGui::PushID(this);
  draw_toolbar();
  if (font != nullptr) push_font(*font);
  const float bar = ImGui::GetStyle().ScrollbarSize;
  const ImVec2 min = ImGui::GetCursorScreenPos();
  const ImVec2 room(std::max(ImGui::GetContentRegionAvail().x - bar, 1.F),
                    std::max(ImGui::GetContentRegionAvail().y, 1.F));
  const auto page_rows = static_cast<size_t>(std::max((room.y - bar) / row_height() - 1, 1.F));
  if (ImGui::IsWindowHovered(ImGuiHoveredFlags_ChildWindows) && !ImGui::GetIO().KeyShift &&
      ImGui::IsMouseHoveringRect(min, {min.x + room.x + bar, min.y + room.y}))
    first_place_ -= kRowsForWheelStep * ImGui::GetIO().MouseWheel;
  if (const auto place =
          std::exchange(wants_selection_in_view_, false) ? place_of(*selected_) : std::nullopt) {
    const double distance =
        static_cast<double>(*place) - std::clamp<double>(*place, first_place_, first_place_ + page_rows - 1);
    first_place_ = std::abs(distance) <= 1 ? first_place_ + distance : *place - page_rows / 2.0;
  }
  first_place_ = std::clamp<double>(first_place_, 0, shown_rows() - std::min(shown_rows(), page_rows));
  draw_rows(page_rows, room);
  if (shown_rows() > page_rows) {
    ImGui::SetCursorScreenPos({min.x + room.x, min.y});
    draw_scroll_bar(page_rows, {bar, room.y});
  }
  if (font != nullptr) ImGui::PopFont();
  ImGui::PopID();
}

float TableView::whole_height() const {
  return ImGui::GetFrameHeightWithSpacing() + (table_->rows + 1.1F) * row_height() +
         ImGui::GetStyle().ScrollbarSize;
}

void TableView::draw_first(size_t rows) {
  ImGui::PushID(this);
  first_place_ = 0;
  draw_rows(std::min(rows, shown_rows()), {ImGui::GetContentRegionAvail().x, 0});
  ImGui::PopID();
}

}  // namespace hindsight::viewer
