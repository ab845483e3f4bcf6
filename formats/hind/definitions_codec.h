#pragma once

#include "formats/definitions.h"

namespace hindsight {

void encode_definitions(const Definitions& definitions, hind::Definitions& into);

// `into` must be empty. False if the message refers to text that it does not hold.
bool decode_definitions(const hind::Definitions& message, Definitions& into);

}  // namespace hindsight
