#pragma once

#include <algorithm>
#include <cctype>
#include <string>

#include "formats/capture.pb.h"

namespace hindsight {

// A kind in plain words, such as "runtime call".
inline std::string kind_name(hind::Kind kind) {
  std::string name = hind::Kind_Name(kind);
  std::ranges::transform(name, name.begin(),
                         [](char c) { return c == '_' ? ' ' : static_cast<char>(std::tolower(c)); });
  return name;
}

}  // namespace hindsight
