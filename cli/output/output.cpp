#include "cli/output/output.h"

#include <unistd.h>

#include "cli/html/page.h"
#include "cli/output/renderers.h"
#include "formats/error.h"
#include "formats/file.h"
#include "formats/terminal.h"

namespace hindsight {

void declare_output_options(Command& command, OutputOptions& options, std::vector<std::string> own_formats) {
  own_formats.insert(own_formats.begin(), {"text", "json", "csv", "markdown", "html"});
  command.choice("--format", options.format, own_formats,
                 "JSON and CSV have every row and column, with times in nanoseconds");
  command.count("--top", options.top, "Show this many rows of each long table; 0 shows all");
  command.flag("--wide", options.wide, "Show whole names and all columns, however wide");
}

void print(Document document, const OutputOptions& options) {
  if (options.format == "html") {
    std::fputs(html::document_page(std::move(document), options.top).c_str(), stdout);
    return finish_output();
  }
  const bool for_people = options.format == "text" || options.format == "markdown";
  std::erase_if(document, [&](const Section& it) {
    return !for_people && std::holds_alternative<Table>(it) && std::get<Table>(it).key.empty();
  });
  for (Section& section : document) {
    Table* table = std::get_if<Table>(&section);
    if (table == nullptr || table->other_rows.empty() || !options.top) continue;
    table->limit_to(*options.top == 0 ? table->rows : *options.top);
    if (!for_people) table->rows = std::min(table->rows, table->notable_rows);
  }

  constexpr size_t kUnlimited = size_t{1} << 40;
  constexpr size_t kMarkdownWidth = 160;
  if (options.format == "json") {
    render_json(document, stdout);
  } else if (options.format == "csv") {
    render_csv(document, stdout);
  } else if (options.format == "markdown") {
    render_markdown(document, {options.wide ? kUnlimited : kMarkdownWidth}, stdout);
  } else {
    render_text(document,
                {options.wide ? kUnlimited : terminal_width(STDOUT_FILENO), wants_colour(STDOUT_FILENO)},
                stdout);
  }
  finish_output();
}

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("standard output",
                "cannot be written: " + system_error_text() + ". The result is incomplete.");
  }
}

}  // namespace hindsight
