#pragma once

#include <functional>
#include <span>

#include "formats/sink.h"
#include "formats/source.h"

namespace hindsight {

using Progress = std::function<void(double fraction)>;

Needs needs_of(std::span<Sink* const> sinks);

// Gives every batch of the source to every sink, using all cores. Only a few batches exist at once.
void pump(Source& source, std::span<Sink* const> sinks, const Progress& progress = {});

}  // namespace hindsight
