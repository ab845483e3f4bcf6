#pragma once

// Every format that Hindsight writes. A new one is a file and a line in exporters.def.

#include <span>

#include <array>
#include "analyzer/analysis.h"
#include "converters/exporters/destination.h"
#include "converters/exporters/file_sink.h"
#include "converters/input_file.h"

namespace hindsight {

// What one conversion asks for.
struct Export {
  // Applies the filters and the redaction. Each call reads the inputs again.
  Reader read;
  Destination& destination;

  // Empty if the output must not be tied to them: it is redacted, or only a selection.
  std::span<const InputFile> inputs;

  bool partition = false;           // The destination is a folder.
  std::vector<std::string> tables;  // As the user spelt them. Empty for the format's default.
};

struct Exporter {
  std::string_view extension;  // Without the dot. It is also the format's name for --to.
  std::string_view description;
  Exported (*write)(const Export&);

  bool compresses = false;  // It passes what it writes through Destination::packed.
  bool partitions = false;
  bool chooses_tables = false;
  Logs logs = Logs::read;
  std::string_view look_over_with;  // The commands that show a redacted output, if no common tool does.
};

#define EXPORTER(name) extern const Exporter name;
#include "cli/exports/exporters.def"
#undef EXPORTER

inline constexpr std::array kExporters{
#define EXPORTER(name) &(name),
#include "cli/exports/exporters.def"
#undef EXPORTER
};

// Reads the inputs into the sink, and completes it.
Exported write_through(FileSink& sink, const Export& job);

// Adds a phrase such as "the times of 3 events in a log" to what was left out, unless the count is 0.
void leave_out(Exported& exported, std::string_view before, int64_t count, std::string_view noun,
               std::string_view after = "");

struct Attached {
  int64_t files = 0;
  int64_t totals = 0;  // A profiler's summary is attached too, and is not among the files.
};

Attached attached_to(const std::vector<Origin>& origins);

}  // namespace hindsight
