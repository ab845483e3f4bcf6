// The page of `report --format html`.

#include "cli/exports/export.h"
#include "cli/html/report_page.h"

namespace hindsight {
namespace {

Exported write_html(const Export& job) {
  overview::IllustratedReport illustrated = overview::make_illustrated_report(job.read);
  job.destination.file().write(job.destination.packed(html::report_page(illustrated, std::nullopt)));

  Exported exported{.left_out = {"the events themselves, since a page is a report on them"}};
  for (const Origin& origin : illustrated.report.analysis.origins)
    exported.events += origin.is_logs() ? origin.events[hind::SAMPLE] : origin.event_count();
  for (const LogFile& file : illustrated.report.logs.files) exported.events += file.lines;
  return exported;
}

}  // namespace

const Exporter kHtmlExporter{.extension = "html",
                             .description = "The report as one page, with charts and a timeline",
                             .write = write_html,
                             .compresses = true};

}  // namespace hindsight
