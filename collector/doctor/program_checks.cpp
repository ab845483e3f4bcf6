#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "collector/doctor/executable.h"
#include "collector/doctor/sections.h"
#include "formats/programs.h"

namespace hindsight::doctor {
namespace {

namespace fs = std::filesystem;
using Kind = Executable::Kind;

// The program that the kernel would load in the end: the command, or the interpreter of a script.
struct Program {
  Finding found;
  fs::path file;
  Executable executable;
  bool is_interpreter = false;
};

// "#!/usr/bin/env -S A=1 python3 -u" runs python3.
std::string interpreter_of(const std::vector<std::string>& words) {
  if (fs::path(words[0]).filename() != "env")
    return words[0].find('/') == std::string::npos ? "./" + words[0] : words[0];
  for (size_t at = 1; at < words.size(); ++at) {
    if (words[at] == "-u" || words[at] == "-C") {
      ++at;
    } else if (!words[at].starts_with('-') && words[at].find('=') == std::string::npos) {
      return words[at];
    }
  }
  return words[0];
}

std::optional<Finding> why_not_runnable(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored))
    return failed(file.string() + " is not a file.", "Name the program itself.");
  if (is_mounted_with(file, ST_NOEXEC))
    return failed(file.string() + " is on a noexec mount.", "Move it to another file system.");
  if (access(file.c_str(), X_OK) != 0)
    return failed(file.string() + " is not executable.", "Run `chmod +x` on it.");
  return std::nullopt;
}

Program follow(std::string name) {
  constexpr int kMostInterpreters = 4;
  std::string script;
  for (int depth = 0; depth <= kMostInterpreters; ++depth) {
    const std::optional<fs::path> file = find_command(name);
    if (!file && depth == 0) return {failed(name + " was not found.", "Check its spelling and PATH.")};
    if (!file) {
      return {failed((script + " is a script for ").append(name) + ", which was not found.",
                     name.ends_with('\r') ? "Change the script's line ends from Windows' to Linux's."
                                          : "Install it, or correct the script's first line.")};
    }
    if (auto problem = why_not_runnable(*file)) return {*problem};
    const Executable executable = read_executable(*file);
    if (executable.kind == Kind::kUnreadable || executable.kind == Kind::kElf) {
      return {
          ok(depth == 0 ? file->string()
                        : script + " is a script for " + file->string() + ". What it starts is not checked."),
          *file, executable, depth > 0};
    }
    if (executable.interpreter.empty()) {
      return {failed(file->string() + " is neither a whole Linux program nor a script that begins with #!.",
                     "Name its interpreter first, as in `sh FILE`, or build it for Linux.")};
    }
    if (depth == 0) script = *file;
    name = interpreter_of(executable.interpreter);
  }
  return {failed(script + " leads through too many scripts.", "Name a real program in its first line.")};
}

// An interpreter that cannot be recorded can still start programs that can.
Finding cannot_load(const Program& program, const std::string& seen, const std::string& fix) {
  if (program.is_interpreter)
    return warning(seen + " Programs that the script starts can still be recorded.", fix);
  return failed(seen, fix + " If it only starts the real program, that one can still be recorded.");
}

Finding check_architecture(const Program& program) {
  const Executable& elf = program.executable;
  if (elf.is_native) return ok("64-bit " + elf.architecture + ".");
  const std::string fix = "Build it for 64-bit " + native_architecture() + ".";
  if (!elf.is_64_bit)
    return cannot_load(program, "It is 32-bit " + elf.architecture + " code, which cannot load our library.",
                       fix);
  return failed(
      "It is built for " + elf.architecture + ", and this Hindsight for " + native_architecture() + ".", fix);
}

Finding check_linking(const Program& program) {
  if (!program.executable.loader) return unchecked("Needs a program for this architecture.");
  const std::string& loader = *program.executable.loader;
  if (loader.empty() && program.file.filename().string().starts_with("ld-linux"))
    return unchecked("It is the dynamic loader. Name the program itself to have it checked.");
  if (loader.empty())
    return cannot_load(program, "It is statically linked, so it cannot load our library.",
                       "Link it dynamically; a static CUDA runtime is fine.");
  if (loader.find("ld-musl") != std::string::npos)
    return cannot_load(program, "It uses musl, and our library needs glibc, as the driver does.",
                       "Build it against glibc.");
  if (access(loader.c_str(), F_OK) != 0)
    return failed("Its loader, " + loader + ", is missing.", "Build it for this system.");
  return ok("Dynamic, through " + loader + ".");
}

// These put a program in the loader's secure mode, unless its mount ignores them.
Finding check_privileges(const Program& program) {
  struct stat status {};
  if (stat(program.file.c_str(), &status) != 0) return unchecked("Its mode cannot be read.");
  const char* raised = nullptr;
  if (getuid() != 0 && getxattr(program.file.c_str(), "security.capability", nullptr, 0) > 0)
    raised = "has file capabilities";
  if ((status.st_mode & S_ISGID) != 0 && (status.st_mode & S_IXGRP) != 0 && status.st_gid != getgid())
    raised = "is setgid";
  const bool changes_user = (status.st_mode & S_ISUID) != 0 && status.st_uid != getuid();
  if (changes_user) raised = "is setuid";
  if (raised == nullptr || is_mounted_with(program.file, ST_NOSUID))
    return ok("It runs as this user, with nothing added.");
  if (program.file.filename() == "sudo")
    return failed("It is setuid, and clears the variables that load our library.",
                  "Put sudo first: `sudo hindsight record ...`.");
  const std::string fix = "Record a plain copy of it, as a user with the rights that it needs.";
  if (changes_user && status.st_uid != 0)
    return failed("It is setuid to another user, who may not use our spool.", fix);
  return warning(
      "It " + std::string(raised) +
          ", so it ignores LD_LIBRARY_PATH, and the driver may refuse to load our library into it.",
      fix);
}

}  // namespace

Section check_program(const std::string& name) {
  const Program program = follow(name);
  const bool found = program.found.status == Status::kOk;
  const bool read = program.executable.kind == Kind::kElf;
  const Finding unknown = unchecked(found ? "This user may not read the file." : "Needs the program.");
  return {"Program",
          {{program.found, "program", "Command", true},
           {read ? check_architecture(program) : unknown, "architecture", "Architecture", true},
           {read ? check_linking(program) : unknown, "linking", "Linking", true},
           {found ? check_privileges(program) : unknown, "privileges", "Privileges", true}}};
}

}  // namespace hindsight::doctor
