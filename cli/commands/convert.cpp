#include <fmt/format.h>

#include <filesystem>

#include "analyzer/units.h"
#include "cli/commands/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"

namespace hindsight {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::vector<std::string> inputs;
  std::string output;
  std::string format;
  bool force = false;
};

std::vector<std::string> output_formats() {
  std::vector<std::string> names;
  for (const Exporter& exporter : exporters()) names.emplace_back(exporter.extension);
  return names;
}

const Exporter& exporter_for(const Options& options) {
  std::string extension =
      options.format.empty() ? fs::path(options.output).extension().string() : "." + options.format;
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  for (const Exporter& exporter : exporters()) {
    if (extension == fmt::format(".{}", exporter.extension)) return exporter;
  }
  throw Error(options.output,
              fmt::format("the name does not end in a format that Hindsight writes. Use .{}, or give --to.",
                          fmt::join(output_formats(), ", .")));
}

void check_output_is_free(const Options& options, const Inputs& inputs) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(options.output, ignored))) return;
  for (const InputFile& file : inputs.files()) {
    if (fs::equivalent(file.name(), options.output, ignored)) {
      throw Error(options.output, "is also an input, and inputs are never changed. Choose another name.");
    }
  }
  if (!fs::is_regular_file(options.output, ignored))
    throw Error(options.output, "is not an ordinary file. Choose another name.");
  if (!options.force)
    throw Error(options.output, "already exists. Choose another name, or add --force to replace it.");
}

int run(const Options& options) {
  const Exporter& exporter = exporter_for(options);
  Inputs inputs = open_inputs(options.inputs);
  check_output_is_free(options, inputs);

  // The final name appears only once the file is whole.
  TemporaryFile output(fs::absolute(options.output).parent_path(), options.output);
  const std::unique_ptr<FileSink> sink = exporter.open(output.file(), inputs.files());
  OriginSink origin_sink(OriginSink::Depth::facts_only);
  const std::vector<Origin> origins = warning_reader_for(inputs)(origin_sink, {sink.get()});
  const uint64_t events = sink->finish();
  output.keep_as(options.output);

  for (const Origin& origin : origins) {
    for (const hind::Note& note : origin.facts.note()) {
      if (note.id() == "not-imported") tell(origin.file + ": " + note.text());
    }
  }
  tell(fmt::format("wrote {}: {}, {}.", options.output, counted(events, "event"),
                   bytes_text(output.file().size())));
  return 0;
}

}  // namespace

Action declare_convert(Command& command) {
  const auto options = std::make_shared<Options>();
  command.texts("INPUT", options->inputs, "Captures, traces or folders of them");
  command.required_text("-o,--output", options->output, "FILE", "The file to write");
  command.choice("--to", options->format, output_formats(),
                 "The format, if the output's extension does not say");
  command.flag("--force", options->force, "Replace the output if it exists");
  command.examples(
      "  hindsight convert trace.json.gz -o trace.hind\n"
      "  hindsight convert rank0.sqlite rank1.sqlite -o job.hind");
  return [options] { return run(*options); };
}

}  // namespace hindsight
