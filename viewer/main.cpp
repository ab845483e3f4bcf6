#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <list>

#include "cli/messages.h"
#include "cli/quantities.h"
#include "converters/importers/nsys/report.h"
#include "converters/temporary_file.h"
#include "formats/error.h"
#include "viewer/app.h"
#include "viewer/panels/panel.h"
#include "viewer/platform/probe.h"

namespace hindsight::viewer {
namespace {

constexpr int kExitUsage = 2;

Size parse_size(const std::string& text) {
  Size size;
  char extra = 0;
  if (std::sscanf(text.c_str(), "%5dx%5d%c", &size.width, &size.height, &extra) != 2 || size.width < 640 ||
      size.height < 400 || size.width > 8192 || size.height > 8192) {
    throw Error("--size", "'" + text + "' is not a size from 640x400 to 8192x8192. Write it like 1280x720.");
  }
  return size;
}

// Each panel reads the inputs for itself, and a pipe can be read only once.
std::string keep_stream(const std::string& path, std::list<TemporaryFile>& copies) {
  TemporaryFile& copy = copies.emplace_back(std::filesystem::temp_directory_path(), "the copy of " + path);
  std::ifstream stream(path, std::ios::binary);
  for (std::string block(1 << 20, 0); stream.read(block.data(), std::ssize(block)) || stream.gcount() > 0;)
    copy.file().write(std::string_view(block).substr(0, stream.gcount()));
  return copy.path();
}

int run(int argc, char** argv) {
  Options options;
  std::vector<std::string> sides;
  std::vector<std::string> views{"diff"};
  std::string view, size, time_range, theme, description;
  bool force = false;
  for (const PanelEntry& entry : panel_entries()) views.emplace_back(entry.key);

  CLI::App app("Explore runs, comparisons and logs in a window.", "hindsight view");
  app.set_version_flag("--version", "hindsight-view " HINDSIGHT_VERSION);
  auto* inputs =
      app.add_option("INPUT", options.opening.paths, "Captures, traces, logs, bundles, or folders of them")
          ->option_text("...");
  app.add_option("--diff", sides, "Compare two runs, each a file or a folder")
      ->expected(2)
      ->excludes(inputs)
      ->option_text("BEFORE AFTER");
  app.add_option("--view", view,
                 "The tab to start on: " + CLI::detail::join(views, ", ") +
                     "; or one inside it, as in kernels/roofline")
      ->option_text("TAB");
  app.add_option("--time-range", time_range, "The part of the timeline to show, such as 1s:1.2s")
      ->option_text("FROM:TO");
  app.add_option("--screenshot", options.screenshot, "Save a picture instead of opening a window")
      ->option_text("FILE.png");
  app.add_flag("--force", force, "Replace the picture if it exists");
  app.add_option("--size", size, "Of the window or picture, in pixels")->option_text("WIDTHxHEIGHT");
  app.add_option("--scale", options.scale, "Enlarge everything, as for a dense screen")
      ->check(CLI::Range(0.5, 4.0))
      ->option_text("FACTOR");
  app.add_option("--theme", theme, "The colours")
      ->transform(CLI::IsMember({"dark", "light"}, CLI::ignore_case))
      ->option_text("dark|light");
  app.add_option("--describe", description, "Keep a JSON list of what the window shows, for scripts")
      ->option_text("FILE");
  app.footer(
      "Examples:\n"
      "  hindsight view run.hind\n"
      "  hindsight view --diff old-driver/ new-driver/\n"
      "  hindsight view run.hind --time-range 1s:1.2s --screenshot step.png");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) + ". See `hindsight view --help`.");
  }

  if (!sides.empty()) options.opening = {sides, true};
  if (!time_range.empty()) options.time_range = parse_time_range("--time-range", time_range);
  view = CLI::detail::to_lower(view.empty() && !time_range.empty() ? "timeline" : view);
  options.panel = view.substr(0, view.find('/'));
  options.tab = view.substr(std::min(options.panel.size() + 1, view.size()));
  if (!view.empty() && std::ranges::count(views, options.panel) == 0)
    throw Error("--view",
                "there is no tab '" + view + "'. Choose from " + CLI::detail::join(views, ", ") + ".");
  if (options.panel == "diff" && sides.empty())
    throw Error("--view diff needs two runs. Add --diff BEFORE AFTER.");
  if (!size.empty()) options.size = parse_size(size);
  if (!theme.empty()) options.dark = theme == "dark";
  if (!force && std::filesystem::exists(options.screenshot))
    throw Error(options.screenshot, "already exists. Choose another name, or add --force to replace it.");
  std::list<TemporaryFile> copies;
  for (std::string& path : options.opening.paths) {
    if (std::error_code ignored; std::filesystem::equivalent(path, options.screenshot, ignored))
      throw Error(path, "is an input, and inputs are never replaced. Choose another name for the picture.");
    if (path == "-" || std::filesystem::is_fifo(path))
      path = keep_stream(path == "-" ? "/dev/stdin" : path, copies);
  }
  nsys::announce_exports_with(tell);
  start_probing(description);
  run_app(options);
  return 0;
}

// Jobs may still be running, so nothing is destroyed under them.
[[noreturn]] void leave(int status) {
  TemporaryFile::remove_all();
  _exit(status);
}

}  // namespace
}  // namespace hindsight::viewer

int main(int argc, char** argv) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    std::signal(number, [](int received) { hindsight::viewer::leave(128 + received); });
  int status = hindsight::viewer::kExitUsage;
  try {
    status = hindsight::viewer::run(argc, argv);
  } catch (const std::exception& error) {
    hindsight::tell(error.what());
  }
  std::cout.flush();
  hindsight::viewer::leave(status);
}
