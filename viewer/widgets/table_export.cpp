#include "viewer/widgets/table_export.h"

#include "analyzer/units.h"
#include "cli/output/layout.h"
#include "cli/output/plain_text.h"
#include "cli/output/renderers.h"
#include "converters/temporary_file.h"
#include "formats/error.h"
#include "formats/file.h"
#include "viewer/widgets/errands.h"
#include "viewer/widgets/file_dialog.h"

namespace hindsight::viewer {
namespace {

// Reading the result reports progress, and ends by throwing once the job is cancelled.
Table paced(Table table, JobControl& control) {
  constexpr size_t kRowsBetweenReports = 1024;
  table.at = [at = std::move(table.at), rows = table.rows, &control](size_t row, size_t column) {
    if (row % kRowsBetweenReports == 0) control.report(1.0 * row / rows);
    return at(row, column);
  };
  return table;
}

// A place that cannot be written is refused at once. The file gets its name only when it is whole.
void export_csv(const Table& table, const std::string& chosen) {
  const std::filesystem::path path = std::filesystem::weakly_canonical(chosen);
  if (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path))
    throw Error(chosen, "is not an ordinary file. Choose another name.");
  const auto temporary = std::make_shared<TemporaryFile>(path.parent_path(), chosen);
  start_errand("Exporting", [=](JobControl& control) -> ErrandResult {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(temporary->path().c_str(), "w"),
                                                               std::fclose);
    if (file) render_csv({paced(table, control)}, file.get());
    if (!file || std::fflush(file.get()) != 0 || std::ferror(file.get()) != 0)
      throw Error(chosen, "cannot be written: " + system_error_text() + ". Choose another place.");
    temporary->keep_as(path);
    return {"Exported " + counted(table.rows, "row") + " to " + chosen};
  });
}

}  // namespace

std::string column_label(const Heading& heading) {
  return heading.label.empty() && heading.unit == Unit::remarks ? "Remarks" : printable(heading.label);
}

std::string row_text(const Table& table, size_t row, const std::vector<size_t>& columns) {
  std::string line;
  for (const size_t& column : columns)
    line += (&column == columns.data() ? "" : "\t") +
            cell_text(table.at(row, column), table.headings[column].unit);
  return line;
}

void copy_rows(const Table& shown, const std::vector<size_t>& columns) {
  start_errand("Copying", [=](JobControl& control) -> ErrandResult {
    const Table table = paced(shown, control);
    std::string lines;
    for (const size_t column : columns)
      lines += column_label(table.headings[column]) + (column == columns.back() ? "\n" : "\t");
    for (size_t row = 0; row < table.rows; ++row) lines += row_text(table, row, columns) + '\n';
    return {"Copied " + counted(table.rows, "row"), std::move(lines)};
  });
}

void export_rows(const Table& shown) {
  ask_to_save("Export " + counted(shown.rows, "row") + " as CSV", shown.key + ".csv",
              [shown](const std::vector<std::string>& paths) { export_csv(shown, paths.front()); });
}

}  // namespace hindsight::viewer
