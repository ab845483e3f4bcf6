#include <CLI/CLI.hpp>
#include <cstdio>

#include "collector/launcher/child.h"
#include "collector/launcher/record.h"

namespace {

using hindsight::launcher::RecordOptions;

constexpr int kBadUsage = 2;

void add_record_command(CLI::App& app, RecordOptions& options) {
  CLI::App& record =
      *app.add_subcommand("record", "Run a program and record its GPU work and NVTX annotations.");
  record.add_option("-o,--output", options.output, "The capture to write")->required()->type_name("FILE");
  record.add_flag("--force", options.force, "Replace the capture if it exists");
  record.add_flag("--whole-graphs", options.whole_graphs,
                  "Time each CUDA graph as a whole instead of node by node");
  record.footer(
      "Put the program and its arguments after --. Exits with the program's own status.\n\n"
      "Examples:\n"
      "  hindsight record -o run.hind -- python3 train.py --steps 100\n"
      "  hindsight record -o run.hind --force -- torchrun --nproc-per-node 8 train.py\n"
      "  HINDSIGHT_CUPTI=/opt/cuda/lib64/libcupti.so.12 hindsight record -o run.hind -- ./app");
}

}  // namespace

int main(int argc, char** argv) try {
  // The program's arguments bypass the parser, which would read [a,b] as a list.
  char** const dashes = std::find(argv + 1, argv + argc, std::string_view("--"));
  RecordOptions options;
  if (dashes != argv + argc) options.command.assign(dashes + 1, argv + argc);

  CLI::App app("The part of Hindsight that runs on the GPU machine.", "hindsight");
  app.set_version_flag("--version", "hindsight " HINDSIGHT_VERSION);
  app.require_subcommand(1);
  add_record_command(app, options);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
    if (options.command.empty()) throw CLI::RequiredError("A command after --");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw hindsight::Error(error.what() + std::string(". Usage: hindsight record -o run.hind -- COMMAND..."));
  }
  hindsight::launcher::end_like(hindsight::launcher::record(options));
} catch (const std::exception& error) {
  std::fprintf(stderr, "hindsight: %s\n", error.what());
  const auto* cannot_run = dynamic_cast<const hindsight::launcher::CannotRun*>(&error);
  return cannot_run != nullptr ? cannot_run->status : kBadUsage;
}
