#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace hindsight {

inline constexpr int kExitUsage = 2;

// Declares one command's arguments. It keeps CLI11, which is slow to compile, in one file.
// A name without dashes is a required positional argument.
class Command {
 public:
  explicit Command(CLI::App& app) : app_(app) {}

  void examples(const std::string& text);
  void flag(const std::string& name, bool& value, const std::string& help);
  // A flag that stands in for the required arguments.
  void lone_flag(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, std::string& value, const std::string& placeholder,
            const std::string& help);
  // For an option that guards something, and that an unset shell variable must not turn off.
  void nonempty_text(const std::string& name, std::string& value, const std::string& placeholder,
                     const std::string& help);
  void required_text(const std::string& name, std::string& value, const std::string& placeholder,
                     const std::string& help);
  void optional_text(const std::string& name, std::string& value, const std::string& help);
  void texts(const std::string& name, std::vector<std::string>& values, const std::string& help);
  // Words separated by commas.
  void list(const std::string& name, std::vector<std::string>& values, const std::string& placeholder,
            const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void count(const std::string& name, std::optional<size_t>& value, const std::string& help);
  void ids(const std::string& name, std::vector<int64_t>& values, const std::string& help);

 private:
  CLI::App& app_;
};

// Runs after parsing, and returns the exit status.
using Action = std::function<int()>;

struct CommandEntry {
  const char* name;
  const char* description;
  Action (*declare)(Command&);  // Null for a command that hindsight-collect carries out.
  const char* alias = nullptr;
};

int run_command_line(const std::vector<CommandEntry>& commands, int argc, char** argv);

}  // namespace hindsight
