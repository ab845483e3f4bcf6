#include "cli/diff_options.h"

#include "analyzer/diff/summarise.h"
#include "cli/output/short_names.h"
#include "cli/quantities.h"
#include "cli/reading.h"

namespace hindsight {

diff::Options DiffOptions::parsed() const {
  diff::Options options;
  if (!noise_floor.empty()) options.noise_floor = parse_percentage("--noise-floor", noise_floor);
  if (!output.wide) options.shorten = shorten_for_sentence;
  return options;
}

void declare_diff_options(Command& command, DiffOptions& options, std::vector<std::string> own_formats) {
  command.nonempty_text("--noise-floor", options.noise_floor, "PERCENT",
                        "How much identical runs differ, where the runs cannot show it (default 5%)");
  declare_output_options(command, options.output, std::move(own_formats));
}

std::vector<diff::Recording> read_recordings(Inputs& inputs) {
  return diff::summarise([&](OriginSink& origin_sink, std::vector<Sink*> sinks) {
    std::vector<Origin> origins = reader_for(inputs)(origin_sink, std::move(sinks));
    // To other commands, a summary's lack of events is a loss.
    for (Origin& origin : origins) {
      if (origin.facts.note_size() == 1 && origin.facts.note(0).id() == "summary-file")
        origin.facts.clear_note();
    }
    warn_of(loss_messages(origins));
    return origins;
  });
}

}  // namespace hindsight
