#pragma once

#include "analyzer/origins.h"
#include "converters/inputs.h"

namespace hindsight {

// Reads the inputs into all the sinks. Gives the origins, each with the name of its file.
std::vector<Origin> read_origins(Inputs& inputs, OriginSink& origin_sink, std::vector<Sink*> sinks,
                                 const Progress& progress = {});

}  // namespace hindsight
