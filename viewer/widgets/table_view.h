#pragma once

#include <imgui.h>

#include <array>
#include <map>
#include <memory>

#include "analyzer/document.h"
#include "viewer/job.h"

namespace hindsight::viewer {

// Shows any Table, and makes only the rows that are in view. Rows are numbered as the table has them.
class TableView {
 public:
  // `owner` keeps alive what the table refers to.
  void set(Table table, std::shared_ptr<const void> owner);
  const Table& table() const { return *table_; }

  // Fills the rest of the window: a bar to filter, copy and export, and the rows.
  void draw();

  // The height in which `draw` shows every row.
  float whole_height() const;

  // Only the first rows, as part of a page.
  void draw_first(size_t rows);

  std::optional<size_t> selected() const { return selected_; }
  void select(size_t row);

  // What happened in the last `draw`: a row was selected, or opened by a double click or Enter.
  std::optional<size_t> picked() const { return picked_; }
  std::optional<size_t> opened() const { return opened_; }

  // For a table whose owner orders and filters it, and draws `toolbar` in place of the filter.
  std::function<void()> toolbar;

  // Draws the cell of the column with this key, in place of its text.
  std::map<std::string, std::function<void(size_t row, ImVec2 min, ImVec2 max)>> painters;

  // The colour of a row's text, or 0.
  std::function<ImU32(size_t row)> row_colour;

  ImFont* const* font = nullptr;

 private:
  using Order = std::shared_ptr<const std::vector<uint32_t>>;

  struct Column {
    size_t index = 0;
    float natural_width = 0;
    float width = 0;
  };

  size_t shown_rows() const { return order_ ? order_->size() : table_->rows; }
  size_t row_at(size_t place) const { return order_ ? (*order_)[place] : place; }
  std::optional<size_t> place_of(size_t row) const;
  void measure_columns(size_t rows);
  void fit_columns(float room);
  void reorder();
  void draw_toolbar();
  void draw_rows(size_t count, ImVec2 size);
  void draw_header();
  void draw_cell(size_t place, size_t column);
  const std::string& short_name(size_t place, size_t column, float width);
  void use_keys(size_t page_rows);
  void draw_scroll_bar(size_t page_rows, ImVec2 size);
  void draw_menu();
  std::vector<size_t> copied_columns() const;
  Table as_shown() const;
  void copy_selected() const;

  std::shared_ptr<const Table> table_ = std::make_shared<Table>();
  std::vector<Column> measured_;
  std::vector<Column> columns_;  // Those that fit.
  float measured_font_size_ = 0;
  size_t measured_rows_ = 0;
  int fitted_width_ = 0;
  int generation_ = 0;  // A new ImGui table forgets the widths of the last.

  std::string filter_;
  std::optional<size_t> sorted_by_;
  bool descending_ = false;
  Job<Order> ordering_;
  Order order_;  // Null for the table's own.

  double first_place_ = 0;
  float held_at_ = 0;  // How far down the scroll bar's grip the mouse holds it.
  bool wants_selection_in_view_ = false;
  std::optional<size_t> selected_, picked_, opened_;
  size_t menu_column_ = 0;
  std::map<std::array<size_t, 3>, std::vector<std::string>> short_names_;  // By page, column and width.
};

}  // namespace hindsight::viewer
