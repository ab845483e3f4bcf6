#include "converters/importers/nsys/report.h"
#include "converters/registry.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <mutex>

#include "converters/helper_program.h"
#include "converters/importers/logs/text.h"
#include "converters/importers/nsys/database_source.h"
#include "converters/temporary_file.h"
#include "formats/error.h"
#include "formats/machine_text.h"
#include "formats/privacy.h"
#include "formats/programs.h"

namespace hindsight::nsys {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "NVIDIA Tegra Profiler Report ";
constexpr size_t kLinesShown = 5;

std::atomic<void (*)(std::string_view)> announce = nullptr;

// A path as one word for a shell, and never as an option.
std::string shell_word(std::string path) {
  if (path.starts_with('-')) path.insert(0, "./");
  if (RE2::FullMatch(path, R"([\w./+,@%:-]+)")) return path;
  // Messages spell control characters and invalid UTF-8 as escapes, which only $'...' reads back.
  const bool needs_escapes = !RE2::FullMatch(path, R"([\pL\pM\pN\pP\pS ]*)");
  std::string word = needs_escapes ? "$'" : "'";
  for (const unsigned char c : path) {
    if (needs_escapes && (c < ' ' || c > '~' || c == '\'' || c == '\\')) {
      word += fmt::format("\\x{:02x}", c);
    } else {
      word += c == '\'' ? "'\\''" : std::string(1, static_cast<char>(c));
    }
  }
  return word + "'";
}

// nsys goes by the extension, so a file that lacks it must be renamed or unpacked first.
std::string export_command(const std::string& name) {
  fs::path report = name;
  const bool is_ready = report.extension() == ".nsys-rep" || report.extension() == ".qdrep";
  if (!is_ready) report = "report.nsys-rep";
  fs::path output = fs::path(report).replace_extension(".sqlite");
  if (access(fs::absolute(output).parent_path().c_str(), W_OK) != 0) output = output.filename();
  return fmt::format("{}run: nsys export --type sqlite --output {} {}",
                     is_ready ? "" : "save it uncompressed as report.nsys-rep and ", shell_word(output),
                     shell_word(report));
}

// Such as "2025.3.1", or empty.
std::string version_of(const File& report) {
  std::array<int, 3> parts{};
  if (!RE2::PartialMatch(report.read_at(kMagic.size(), 16), R"(^(\d{4})[@.](\d+)[@.](\d+))", &parts[0],
                         &parts[1], &parts[2]))
    return {};
  return fmt::format("{}", fmt::join(parts, "."));
}

std::string failure_text(const File& report, const HelperResult& result) {
  const std::string output = mask_secrets(result.last_output);
  std::vector<std::string_view> lines;
  for (const std::string_view line : machine::pieces_of(output, "\r\n")) {
    if (!logs::trimmed(line).empty()) lines.push_back(logs::trimmed(line));
  }
  if (lines.size() > kLinesShown) lines.erase(lines.begin(), lines.end() - kLinesShown);
  const std::string version = version_of(report);
  return fmt::format(
      "`nsys export` {}. {} Check that the report is whole, that nsys is {}, and that {} has room (TMPDIR "
      "chooses another folder). To export it yourself, {}",
      result.failure,
      lines.empty() ? "It printed nothing." : fmt::format("Its last lines: \"{}\".", fmt::join(lines, " | ")),
      version.empty() ? "no older than the one that wrote it" : "version " + version + " or newer",
      fs::temp_directory_path().string(), export_command(report.name()));
}

// Makes `database` in a folder of its own, of which nothing else is kept.
void export_report(const std::string& nsys, const File& report, const std::string& path,
                   const fs::path& database) {
  if (const auto tell = announce.load()) {
    tell(
        fmt::format("{}: running `nsys export` into a temporary folder, which can take minutes. To wait only "
                    "once, keep a capture from `hindsight convert`.",
                    report.name()));
  }
  const TemporaryFolder folder(database.parent_path(), report.name());
  const std::string output = folder.path() + "/report.sqlite";
  // It gets a copy, so that nothing it does can change the input or write beside it.
  const std::string copy =
      folder.path() + (contains(fs::path(report.name()).filename().string(), ".qdrep") ? "/report.qdrep"
                                                                                       : "/report.nsys-rep");
  if (std::error_code error; !fs::copy_file(path, copy, error)) {
    throw Error(report.name(),
                fmt::format("cannot be copied to {} for its export: {}. Set TMPDIR to a folder "
                            "with more room.",
                            fs::temp_directory_path().string(), error.message()));
  }
  HelperResult result =
      run_helper_program({nsys, "export", "--type", "sqlite", "--output", output, copy}, folder.path());
  if (result.failure.empty() &&
      !(fs::is_regular_file(output) && is_database(File::open_for_reading(output).read_at(0, 16))))
    result.failure = "wrote no database";
  if (!result.failure.empty()) throw Error(report.name(), failure_text(report, result));
  fs::rename(output, database);
}

// Commands read their inputs several times, and the viewer's panels do so at once.
std::string export_of(const File& report, const std::string& path) {
  const std::optional<std::string> nsys = find_helper("nsys");
  if (!nsys) throw Error(report.name(), export_advice(report.name()));
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const TemporaryFolder kExports(fs::absolute(fs::temp_directory_path()), report.name());
  // `path` may be a new unpacked copy each time, so it is the named file that tells reports apart. A pipe's
  // time changes as it is written to.
  struct stat status {};
  stat(report.name().c_str(), &status);
  const timespec changed = S_ISREG(status.st_mode) ? status.st_mtim : timespec{};
  std::string database = fmt::format("{}/{}-{}-{}-{}.{}", kExports.path(), status.st_dev, status.st_ino,
                                     report.size(), changed.tv_sec, changed.tv_nsec);
  if (!fs::exists(database)) export_report(*nsys, report, path, database);
  return database;
}

bool recognise_report(std::string_view head) { return head.starts_with(kMagic); }

// A report is exported once, and the export is kept until the process ends.
std::unique_ptr<Source> open_report(const File& file, const std::string& path, const Needs& needs) {
  const std::string database = export_of(file, path);
  // A database's source uses the file only while it opens.
  return kExport.open(File::open_for_reading(database, file.name()), database, needs);
}

}  // namespace

void announce_exports_with(void (*tell)(std::string_view)) { announce = tell; }

bool can_export() { return find_helper("nsys").has_value(); }

std::string export_advice(const std::string& name) {
  return "is an Nsight Systems report, which only nsys can read, and nsys is not on PATH. Give Hindsight its "
         "export instead. Where nsys is installed, " +
         export_command(name);
}

const Importer kReport{"Nsight Systems report", recognise_report, open_report};

}  // namespace hindsight::nsys
