#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "collector/doctor/render.h"
#include "collector/launcher/commands.h"
#include "formats/file.h"
#include "formats/terminal.h"

namespace hindsight::launcher {
namespace {

std::string for_terminal(const doctor::Diagnosis& diagnosis) {
  const size_t width = std::clamp<size_t>(terminal_width(STDOUT_FILENO, 80), 50, 110);
  return doctor::as_text(diagnosis, width, wants_colour(STDOUT_FILENO));
}

const std::map<std::string, std::string (*)(const doctor::Diagnosis&)> kFormats{
    {"text", for_terminal},
    {"json", doctor::as_json},
    {"csv", doctor::as_csv},
    {"markdown", doctor::as_markdown}};

struct Request {
  doctor::Options options;
  std::string format = "text";
  int seconds = static_cast<int>(options.limit.count());
};

}  // namespace

Action declare_doctor(CLI::App& command) {
  const auto request = std::make_shared<Request>();
  command.add_option("--format", request->format, "text, json, csv or markdown")
      ->check(CLI::IsMember(kFormats).description(""))
      ->type_name("FORMAT");
  command.add_option("-o,--output", request->options.output, "The capture that you mean to write")
      ->type_name("FILE");
  command.add_option("--spool", request->options.spool, "The spool folder that you mean to use")
      ->type_name("FOLDER");
  command.add_option("--timeout", request->seconds, "How long to wait for the driver (default 30)")
      ->check(CLI::Range(1, 3600).description(""))
      ->type_name("SECONDS");
  command.footer(
      "A program after -- is checked too, and never run.\n"
      "Exits with 1 if GPU activity cannot be recorded.\n\n"
      "Examples:\n"
      "  hindsight doctor\n"
      "  hindsight doctor -o /data/run.hind -- python3 train.py\n"
      "  hindsight doctor --format json");
  return [request](const std::vector<std::string>& program) {
    request->options.command = program;
    request->options.limit = std::chrono::seconds(request->seconds);
    // If this is inherited as ignored, how a trial crashed is thrown away.
    std::signal(SIGCHLD, SIG_DFL);
    const doctor::Diagnosis diagnosis = doctor::examine(request->options);
    File(dup(STDOUT_FILENO), "standard output").write(kFormats.at(request->format)(diagnosis));
    return diagnosis.can_record_gpu() ? 0 : 1;
  };
}

}  // namespace hindsight::launcher
