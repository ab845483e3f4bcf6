#include <CLI/CLI.hpp>

#include "collector/launcher/child.h"
#include "collector/launcher/commands.h"
#include "collector/launcher/record.h"

namespace hindsight::launcher {

Action declare_record(CLI::App& command) {
  const auto options = std::make_shared<RecordOptions>();
  command.add_option("-o,--output", options->output, "The capture to write")->required()->type_name("FILE");
  command.add_flag("--force", options->force, "Replace the capture if it exists");
  command.add_flag("--whole-graphs", options->whole_graphs,
                   "Time each CUDA graph as a whole instead of node by node");
  command
      .add_option_function<int64_t>(
          "--telemetry", [options](int64_t ms) { options->telemetry_period = std::chrono::milliseconds(ms); },
          "How often to sample the GPUs and the host, or off (default 1s)")
      ->transform(CLI::AsNumberWithUnit(std::map<std::string, int64_t>{{"ms", 1}, {"s", 1000}, {"m", 60'000}}))
      ->transform([](const std::string& text) { return text == "off" ? "0s" : text; })
      ->type_name("PERIOD");
  command.footer(
      "Put the program and its arguments after --. Exits with the program's own status.\n\n"
      "Examples:\n"
      "  hindsight record -o run.hind -- python3 train.py --steps 100\n"
      "  hindsight record -o run.hind --force -- torchrun --nproc-per-node 8 train.py\n"
      "  HINDSIGHT_CUPTI=/opt/cuda/lib64/libcupti.so.12 hindsight record -o run.hind -- ./app");
  return [options](const std::vector<std::string>& program) -> int {
    if (program.empty()) throw Error("a command after -- is required.");
    options->command = program;
    end_like(record(*options));
  };
}

}  // namespace hindsight::launcher
