#pragma once

// Logs and the documents among them: alone, in archives, or attached to a bundle.

#include "converters/registry.h"

namespace hindsight::logs {

// Both take a file's first bytes, decompressed.
bool is_archive(std::string_view head);
bool is_log(std::string_view head, const std::string& name);

// Reads an archive or a log. The file must outlive the source.
std::unique_ptr<Source> open(const File& file, const std::string& path, const Needs& needs);

// Reads a capture, and then the files attached to it as logs if it is a bundle. `stored_bytes` is the input's
// size before any decompression.
std::unique_ptr<Source> open_capture_and_attachments(const File& file, uint64_t stored_bytes,
                                                     const Needs& needs);

}  // namespace hindsight::logs
