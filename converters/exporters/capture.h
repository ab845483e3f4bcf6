#pragma once

#include "converters/registry.h"

namespace hindsight {

std::unique_ptr<FileSink> export_capture(File& file, std::span<const InputFile> inputs);

}  // namespace hindsight
