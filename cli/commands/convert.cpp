#include <fmt/format.h>
#include <unistd.h>

#include "analyzer/units.h"
#include "cli/commands/commands.h"
#include "cli/exports/export.h"
#include "cli/exports/stages.h"
#include "cli/messages.h"
#include "cli/output_file.h"
#include "cli/reading.h"
#include "formats/ascii.h"

namespace hindsight {
namespace {

struct ConvertOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::string format;
  std::string compression;
  std::vector<std::string> tables;
  bool partition = false;
  FilterOptions filter;
  bool force = false;
  bool redact = false;
  bool redact_names = false;
  std::string key_file;
};

struct Format {
  const Exporter& exporter;
  Compression compression;
};

std::vector<std::string> formats_that(bool Exporter::*can = nullptr) {
  std::vector<std::string> names;
  for (const Exporter* exporter : kExporters) {
    if (can == nullptr || exporter->*can) names.emplace_back(exporter->extension);
  }
  return names;
}

Format format_for(const ConvertOptions& options) {
  std::string name = lowered(options.output);
  Compression compression = Compression::none;
  for (const Compression it : {Compression::gzip, Compression::zstd}) {
    if (!name.ends_with(extension_of(it))) continue;
    name.resize(name.size() - extension_of(it).size());
    compression = it;
  }
  if (!options.compression.empty()) {
    const Compression asked = options.compression == "gzip" ? Compression::gzip : Compression::zstd;
    if (compression != Compression::none && compression != asked) {
      throw Error(options.output,
                  fmt::format("the name ends in {}, but --compress says {}. Leave out one of them.",
                              extension_of(compression), options.compression));
    }
    compression = asked;
  }
  if (!options.format.empty()) name = "." + options.format;
  for (const Exporter* exporter : kExporters) {
    if (name.ends_with(fmt::format(".{}", exporter->extension))) return {*exporter, compression};
  }
  if (options.output == "-" || options.partition) {
    throw Error(
        fmt::format("{} has no extension to name a format, so give --to: {}.",
                    options.partition ? "a folder" : "standard output",
                    fmt::join(formats_that(options.partition ? &Exporter::partitions : nullptr), ", ")));
  }
  throw Error(options.output,
              fmt::format("the name does not end in a format that Hindsight writes. Use .{}, or give --to.",
                          fmt::join(formats_that(), ", .")));
}

void check_options(const ConvertOptions& options, const Format& format) {
  const auto only_for = [&](bool asked, bool Exporter::*can, std::string_view what) {
    if (!asked || format.exporter.*can) return;
    throw Error(options.output, fmt::format("{} is not for .{}. Leave it out, or write .{}.", what,
                                            format.exporter.extension, fmt::join(formats_that(can), ", .")));
  };
  only_for(format.compression != Compression::none, &Exporter::compresses, "compression");
  only_for(options.partition, &Exporter::partitions, "--partition");
  only_for(!options.tables.empty(), &Exporter::chooses_tables, "--table");
  if (!options.redact && !options.key_file.empty()) throw Error("--key is for redaction. Add --redact.");
  if (options.output == "-" && options.partition)
    throw Error("--partition writes a folder. Give -o its name.");
  if (options.output == "-" && isatty(STDOUT_FILENO) != 0)
    throw Error("-o - writes to standard output, which is a terminal. Send it to a file or a pipe.");
  check(options.filter);
}

int run_convert(ConvertOptions options) {
  options.redact |= options.redact_names;
  while (options.partition && options.output.size() > 1 && options.output.ends_with('/'))
    options.output.pop_back();
  const Format format = format_for(options);
  check_options(options, format);
  Inputs inputs = open_inputs(options.inputs, format.exporter.logs);
  if (options.output != "-")
    (options.partition ? check_folder_is_free : check_output_is_free)(options.output, inputs, options.force);

  Destination destination(options.output, format.compression, options.partition);
  Export job{warning_reader_for(inputs, Omissions::tell), destination, inputs.files(), options.partition,
             options.tables};
  if (options.filter.any()) job.read = selecting(job.read, options.filter);
  redaction::Tally tally;
  if (options.redact) job.read = redacting(job.read, options.redact_names, options.key_file, tally);
  // An input's checksum would confirm a guess at what was redacted, and a selection does not stand for it.
  if (options.redact || options.filter.any()) job.inputs = {};

  const Exported exported = format.exporter.write(job);
  const std::optional<uint64_t> bytes = destination.keep();
  if (options.redact) {
    const std::string_view tools = format.exporter.look_over_with;
    tell(fmt::format("redacted: {}. Look it over{}{} before you share it.", redaction::tally_text(tally),
                     tools.empty() ? "" : " with ", tools));
  }
  if (!exported.left_out.empty())
    tell(fmt::format("not carried by .{}: {}.", format.exporter.extension,
                     fmt::join(exported.left_out, "; ")));
  if (exported.events == 0 && options.filter.any()) warn("no event matches the filters.");
  tell(fmt::format("wrote {}: {}{}.", bytes ? options.output : "standard output",
                   counted(exported.events, "event"), bytes ? ", " + bytes_text(*bytes) : ""));
  return 0;
}

}  // namespace

Action declare_convert(Command& command) {
  const auto options = std::make_shared<ConvertOptions>();
  command.texts("INPUT", options->inputs, "Captures, traces, logs or folders of them");
  command.required_text("-o,--output", options->output, "FILE",
                        "The file to write, or - for standard output. Add .gz or .zst to compress it");
  command.choice("--to", options->format, formats_that(),
                 "The format, if the output's extension does not say");
  command.choice("--compress", options->compression, {"gzip", "zstd"}, "The same for the compression");
  command.list("--table", options->tables, "NAME[,NAME...]", "Only these tables of `hindsight sql --schema`");
  command.flag("--partition", options->partition, "Write a folder, with files for each run and rank");
  declare_filter_options(command, options->filter);
  command.flag("--force", options->force, "Replace the output if it exists");
  command.flag("--redact", options->redact, "Replace hosts, users, paths, addresses, serials and UUIDs");
  command.flag("--redact-names", options->redact_names,
               "The same, and the names of kernels, ranges and processes");
  command.nonempty_text("--key", options->key_file, "FILE",
                        "The secret behind the pseudonyms, instead of your own");
  std::string examples =
      "  hindsight convert run.hind -o report.html\n"
      "  hindsight convert --time-range 2s:2.5s run.hind -o slice.pftrace\n"
      "  hindsight convert --redact box.hind -o shareable.hind\n"
      "  hindsight convert rank0.sqlite rank1.sqlite -o job.hind\n"
      "  hindsight convert fleet/ --partition --to csv --compress zstd -o tables/\n\nInputs:";
  for (const Importer* importer : kImporters) examples += fmt::format("\n  {}", importer->description);
  examples += "\n\nLogs, and archives of them, are inputs too.\n\nOutputs:";
  for (const Exporter* exporter : kExporters)
    examples += fmt::format("\n  .{:<9}{}", exporter->extension, exporter->description);
  command.examples(examples);
  return [options] { return run_convert(*options); };
}

}  // namespace hindsight
