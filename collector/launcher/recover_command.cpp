#include <CLI/CLI.hpp>
#include <csignal>

#include "collector/launcher/commands.h"
#include "collector/launcher/recover.h"
#include "formats/error.h"

namespace hindsight::launcher {

Action declare_recover(CLI::App& command) {
  const auto capture = std::make_shared<std::string>();
  command.add_option("capture", *capture, "The capture of the killed recording")
      ->required()
      ->type_name("FILE");
  command.footer(
      "Run it on the machine that recorded, as the same user, once the program has ended.\n\n"
      "Example:\n"
      "  hindsight recover run.hind");
  return [capture](const std::vector<std::string>& program) {
    if (!program.empty()) throw Error("recover runs no command. Give it only the capture.");
    std::signal(SIGXFSZ, SIG_IGN);
    std::fputs(recover(*capture).c_str(), stdout);
    return 0;
  };
}

}  // namespace hindsight::launcher
