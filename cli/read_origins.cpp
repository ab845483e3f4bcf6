#include "cli/read_origins.h"

namespace hindsight {

std::vector<Origin> read_origins(Inputs& inputs, OriginSink& origin_sink, std::vector<Sink*> sinks,
                                 const Progress& progress) {
  sinks.push_back(&origin_sink);
  inputs.read(sinks, progress);
  std::vector<Origin> origins = origin_sink.finish();
  for (size_t at = 0; at < origins.size(); ++at)
    origins[at].file = inputs.files()[inputs.file_of_origin()[at]].name();
  return origins;
}

}  // namespace hindsight
