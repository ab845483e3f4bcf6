#include <CLI/CLI.hpp>
#include <csignal>

#include "collector/bundle/bundle.h"
#include "collector/launcher/commands.h"
#include "collector/launcher/output_name.h"
#include "collector/messages.h"
#include "formats/error.h"

namespace hindsight::launcher {
namespace {

int tell_each(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) collector::tell(line);
  return 0;
}

struct Request {
  bundle::Options options;
  int seconds = static_cast<int>(options.limit.count());
  std::string capture;
};

}  // namespace

Action declare_bundle(CLI::App& command) {
  const auto request = std::make_shared<Request>();
  command
      .add_option("files", request->options.files, "More files or folders to put in, such as a job's logs")
      ->type_name("FILE");
  command.add_option("-o,--output", request->options.output, "The bundle to write; %h is the host")
      ->required()
      ->type_name("FILE");
  command.add_option("--timeout", request->seconds, "How long to wait for each probe (default 30)")
      ->check(CLI::Range(1, 3600).description(""))
      ->type_name("SECONDS");
  command.add_flag("--force", request->options.force, "Replace the output if it exists");
  command.footer(
      "It only reads, and needs no root; with root it gets more of the kernel's messages.\n\n"
      "Examples:\n"
      "  hindsight bundle -o box.hind\n"
      "  sudo hindsight bundle -o %h.hind job.log nccl-dumps/");
  return [request](const std::vector<std::string>& after_dashes) {
    bundle::Options& options = request->options;
    options.files.insert(options.files.end(), after_dashes.begin(), after_dashes.end());
    options.output = expand_name(options.output);
    options.limit = std::chrono::seconds(request->seconds);
    std::signal(SIGCHLD, SIG_DFL);
    std::signal(SIGXFSZ, SIG_IGN);
    return tell_each(bundle::gather(options));
  };
}

Action declare_unpack(CLI::App& command) {
  const auto request = std::make_shared<Request>();
  command.add_option("bundle", request->capture, "The bundle")->required()->type_name("FILE");
  command.add_option("-o,--output", request->options.output, "The folder to fill")
      ->required()
      ->type_name("FOLDER");
  command.add_flag("--force", request->options.force, "Replace files that exist");
  command.footer("Example:\n  hindsight unpack box.hind -o box");
  return [request](const std::vector<std::string>& program) {
    if (!program.empty()) throw Error("unpack runs no command. Give it only the bundle.");
    std::signal(SIGXFSZ, SIG_IGN);
    return tell_each(bundle::unpack(request->capture, request->options.output, request->options.force));
  };
}

}  // namespace hindsight::launcher
