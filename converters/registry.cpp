#include "converters/registry.h"

#include <array>

#include "formats/hind/marker.h"
#include "formats/hind/reader.h"

namespace hindsight {
namespace {

std::unique_ptr<Source> open_capture(const File& file, const std::string&, const Needs& needs) {
  return read_capture(file, needs);
}

constexpr std::array kImporters{
    Importer{"Hindsight capture", begins_like_marker, open_capture},
};

}  // namespace

std::span<const Importer> importers() { return kImporters; }
const Importer& capture_importer() { return kImporters.front(); }

}  // namespace hindsight
