#pragma once

// Every format that Hindsight reads or writes. A new one is a file and a line in registry.cpp.

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "formats/file.h"
#include "formats/sink.h"
#include "formats/source.h"

namespace hindsight {

// How much of a file's start, decompressed, an importer sees in `recognise`.
inline constexpr size_t kHeadBytes = size_t{64} << 10;

struct Importer {
  std::string_view description;

  bool (*recognise)(std::string_view head);

  // `file` outlives the source, and `path` leads to the same bytes. Messages use file.name().
  std::unique_ptr<Source> (*open)(const File& file, const std::string& path, const Needs& needs);

  // Whether it reads through a ByteStream. Other importers are given a decompressed copy.
  bool streams = false;

  // For a format that the head alone cannot settle. It is asked once `recognise` has agreed.
  bool (*confirm)(const File& file) = nullptr;
};

class InputFile;

class FileSink : public Sink {
 public:
  // Completes the file, and returns how many events it holds.
  virtual uint64_t finish() = 0;
};

struct Exporter {
  std::string_view extension;  // Without the dot. It is also the format's name for --to.

  // `file` outlives the sink.
  std::unique_ptr<FileSink> (*open)(File& file, std::span<const InputFile> inputs);
};

std::span<const Exporter> exporters();
std::span<const Importer> importers();
const Importer& capture_importer();

}  // namespace hindsight
