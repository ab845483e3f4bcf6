#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <map>

#include "formats/error.h"
#include "formats/machine_text.h"

namespace hindsight {

void Command::examples(const std::string& text) { app_.footer("Examples:\n" + text); }

void Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag(name, value, help);
}

void Command::lone_flag(const std::string& name, bool& value, const std::string& help) {
  const auto set = [&app = app_, &value] {
    value = true;
    for (CLI::Option* option : app.get_options()) option->required(false);
  };
  app_.add_flag_callback(name, set, help);
}

void Command::text(const std::string& name, std::string& value, const std::string& placeholder,
                   const std::string& help) {
  app_.add_option(name, value, help)
      ->option_text(placeholder.empty() ? " " : placeholder)
      ->required(!name.starts_with('-'));
}

void Command::nonempty_text(const std::string& name, std::string& value, const std::string& placeholder,
                            const std::string& help) {
  text(name, value, placeholder, help);
  app_.get_option(name)->check(
      [](const std::string& given) { return given.empty() ? "its value is empty" : ""; });
}

void Command::required_text(const std::string& name, std::string& value, const std::string& placeholder,
                            const std::string& help) {
  app_.add_option(name, value, help)->option_text(placeholder)->required();
}

void Command::optional_text(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help)->option_text(" ");
}

void Command::texts(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_.add_option(name, values, help)->option_text("...")->required();
}

void Command::list(const std::string& name, std::vector<std::string>& values, const std::string& placeholder,
                   const std::string& help) {
  // CLI11's own lists would take a positional argument's neighbours too.
  const bool required = !name.starts_with('-');
  const auto take = [name, required, &values](const std::string& text) {
    values = machine::split(text, ",");
    if (required && values.empty()) throw CLI::RequiredError(name);
  };
  app_.add_option_function<std::string>(name, take, help)
      ->option_text(placeholder.empty() ? " " : placeholder)
      ->required(required);
}

void Command::choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) {
  app_.add_option(name, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->option_text(CLI::detail::join(choices, "|"));
}

void Command::count(const std::string& name, std::optional<size_t>& value, const std::string& help) {
  app_.add_option(name, value, help)->check(CLI::Range(0, std::numeric_limits<int>::max()))->option_text("N");
}

void Command::ids(const std::string& name, std::vector<int64_t>& values, const std::string& help) {
  app_.add_option(name, values, help)->delimiter(',')->allow_extra_args(false)->option_text("N[,N...]");
}

int run_command_line(const std::vector<CommandEntry>& commands, int argc, char** argv) {
  CLI::App app("Hindsight, a black box for GPU programs: record a run, then explain and compare it anywhere.",
               "hindsight");
  app.set_version_flag("--version", "hindsight " HINDSIGHT_VERSION);
  app.footer(
      "Examples:\n"
      "  hindsight record -o run.hind -- python train.py\n"
      "  hindsight report run.hind\n"
      "  hindsight diff old.hind new.hind\n\n"
      "`hindsight COMMAND --help` shows a command's options and examples.");
  std::map<const CLI::App*, Action> actions;
  for (const CommandEntry& entry : commands) {
    CLI::App* subcommand = app.add_subcommand(entry.name, entry.description)->footer("");
    if (entry.alias != nullptr) subcommand->alias(entry.alias);
    Command command(*subcommand);
    if (entry.declare != nullptr) actions[subcommand] = entry.declare(command);
  }
  app.require_subcommand(0, 1);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && argc > 1) {
      std::vector<std::string> names;
      std::ranges::transform(commands, std::back_inserter(names), &CommandEntry::name);
      throw Error("there is no command '" + std::string(argv[1]) + "'. The commands are " +
                  machine::joined(names, ", ") + ". See `hindsight --help`.");
    }
    std::string usage = std::string("hindsight ") + argv[1];
    for (const CLI::Option* option : app.get_subcommands().front()->get_options()) {
      if (option->get_required())
        usage += " " + option->get_name() + (option->get_positional() ? "" : " FILE");
    }
    // CLI11 lists these backwards.
    const std::vector<std::string> stray = app.remaining(true);
    const std::string problem = stray.empty() ? error.what()
                                : stray.front() == "-o"
                                    ? "there is no -o here: redirect the output, as in `--format html > FILE`"
                                    : "not expected: " + machine::joined(stray, " ");
    throw Error(problem + ". Usage: " + usage + ". See `hindsight " + argv[1] + " --help`.");
  }
  if (!app.get_subcommands().empty()) return actions.at(app.get_subcommands().front())();
  std::cerr << app.help();
  return kExitUsage;
}

}  // namespace hindsight
