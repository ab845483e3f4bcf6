#pragma once

#include "formats/definitions.h"

namespace hindsight {

void encode_definitions(const Definitions& definitions, hind::Definitions& into);

// `into` must be empty. False if the message is malformed or refers to text that it does not hold.
bool decode_definitions(std::string_view serialized, Definitions& into);

}  // namespace hindsight
