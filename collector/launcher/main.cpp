#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "collector/launcher/child.h"
#include "collector/launcher/commands.h"
#include "collector/messages.h"

namespace hindsight::launcher {
namespace {

constexpr int kBadUsage = 2;

struct Command {
  const char* name;
  const char* summary;
  Action (*declare)(CLI::App&);
};

constexpr std::array kCommands{
    Command{"counters", "List hardware counter sets, metrics and passes, or evaluate more from a capture.",
            declare_counters},
    Command{"doctor", "Check whether this machine can record, and say what to fix.", declare_doctor},
    Command{"record", "Run a program and record its GPU work, annotations and output.", declare_record},
    Command{"recover", "Append what a killed recording left in its spool, and close it.", declare_recover},
    Command{"bundle", "Gather this machine's GPU logs and settings into one file.", declare_bundle},
    Command{"unpack", "Write the files in a bundle to a folder.", declare_unpack},
};

// Otherwise the capture could take a closed stream's number. The program still finds it closed.
void occupy_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/", O_RDONLY | O_CLOEXEC);
  }
}

int run(int argc, char** argv) {
  occupy_closed_streams();
  // The program's arguments bypass the parser, which would read [a,b] as a list.
  char** const dashes = std::find(argv + 1, argv + argc, std::string_view("--"));
  const std::vector<std::string> program(std::min(dashes + 1, argv + argc), argv + argc);

  CLI::App app("The part of Hindsight that runs on the GPU machine.", "hindsight");
  app.set_version_flag("--version", "hindsight " HINDSIGHT_VERSION);
  app.require_subcommand(1);
  std::map<std::string, Action> actions;
  for (const Command& command : kCommands)
    actions[command.name] = command.declare(*app.add_subcommand(command.name, command.summary));
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string name = argc > 1 && actions.contains(argv[1]) ? argv[1] + std::string(" ") : "";
    const std::vector<std::string> stray = app.remaining(true);
    const std::string problem = stray.empty() || name.empty()
                                    ? error.what()
                                    : "'" + stray.front() + "' is not an option, and a program goes after --";
    throw Error(problem + ". See `hindsight " + name + "--help`.");
  }
  return actions.at(app.get_subcommands().front()->get_name())(program);
}

}  // namespace
}  // namespace hindsight::launcher

int main(int argc, char** argv) try {
  return hindsight::launcher::run(argc, argv);
} catch (const std::exception& error) {
  hindsight::collector::tell(error.what());
  const auto* cannot_run = dynamic_cast<const hindsight::launcher::CannotRun*>(&error);
  return cannot_run != nullptr ? cannot_run->status : hindsight::launcher::kBadUsage;
}
