#include "viewer/loading.h"

#include "analyzer/report.h"
#include "cli/read_origins.h"
#include "converters/inputs.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {

InputReader open_reader(const std::vector<std::string>& paths, std::function<void(double)> progress,
                        bool logs_only_if_alone) {
  const auto inputs = std::make_shared<Inputs>(paths, logs_only_if_alone ? Logs::if_alone : Logs::read);
  return [inputs, progress = std::move(progress)](OriginSink& origin_sink, std::vector<Sink*> sinks) {
    std::vector<Origin> origins = read_origins(*inputs, origin_sink, std::move(sinks), progress);
    // The command line says this on standard error. Here it becomes a finding.
    for (size_t at = 0; !origins.empty() && at < std::min<size_t>(inputs->passed_over().size(), 8); ++at) {
      hind::Note& note = *origins.front().facts.add_note();
      note.set_id("passed-over");
      note.set_severity(hind::Note::WARNING);
      note.set_text(inputs->passed_over()[at]);
    }
    return origins;
  };
}

std::shared_ptr<const index::Index> LazyIndex::latest(const std::vector<std::string>& paths) {
  if (!loader_.job().started()) loader_.start(paths);
  return loader_.index();
}

std::shared_ptr<const index::Index> LazyIndex::whole(const std::vector<std::string>& paths) {
  std::shared_ptr<const index::Index> index = latest(paths);
  return index && index->complete() ? index : nullptr;
}

void LazyIndex::draw_status() {
  if (job_status(loader_.job(), "Reading events")) loader_.job().forget();
}

std::shared_ptr<Report> LazyReport::get(const std::vector<std::string>& paths) {
  if (!job_.started()) {
    job_.start([paths](JobControl& control) {
      return std::make_shared<Report>(make_report(open_reader(paths, control)));
    });
  }
  if (const auto* report = job_.result()) return *report;
  if (job_status(job_, "Analysing")) job_.forget();
  return nullptr;
}

}  // namespace hindsight::viewer
