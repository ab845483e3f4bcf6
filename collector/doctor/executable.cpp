#include "collector/doctor/executable.h"

#include <elf.h>

#include <map>

#include "collector/machine/system_files.h"
#include "formats/error.h"
#include "formats/file.h"

// The linker's name for this program's own header.
extern "C" const Elf64_Ehdr __ehdr_start;

namespace hindsight::doctor {
namespace {

namespace fs = std::filesystem;

std::string architecture_of(const Elf64_Ehdr& header) {
  static const std::map<unsigned, std::string> kNames{
      {EM_386, "x86"},     {EM_X86_64, "x86-64"}, {EM_ARM, "Arm"},   {EM_AARCH64, "AArch64"},
      {EM_PPC64, "POWER"}, {EM_RISCV, "RISC-V"},  {EM_S390, "IBM Z"}};
  const bool same_order = header.e_ident[EI_DATA] == __ehdr_start.e_ident[EI_DATA];
  const unsigned machine = same_order ? header.e_machine : __builtin_bswap16(header.e_machine);
  return kNames.contains(machine) ? kNames.at(machine) : "ELF machine " + std::to_string(machine);
}

template <class Plain>
bool read_plain(const File& file, uint64_t offset, Plain& plain) {
  return offset < file.size() &&
         file.read_at(offset, {reinterpret_cast<char*>(&plain), sizeof plain}) == sizeof plain;
}

std::optional<std::string> loader_of(const File& file, const Elf64_Ehdr& header) {
  constexpr uint64_t kLongestPath = 4096;
  if (header.e_phnum == 0 || header.e_phentsize != sizeof(Elf64_Phdr)) return std::nullopt;
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read_plain(file, header.e_phoff + index * sizeof segment, segment)) return std::nullopt;
    if (segment.p_type != PT_INTERP) continue;
    if (segment.p_offset >= file.size()) return std::nullopt;
    const std::string path = file.read_at(segment.p_offset, std::min(segment.p_filesz, kLongestPath));
    return path.substr(0, path.find('\0'));
  }
  return "";
}

}  // namespace

Executable read_executable(const fs::path& path) try {
  constexpr size_t kLongestFirstLine = 256;
  const File file = File::open_for_reading(path);
  const std::string start = file.read_at(0, kLongestFirstLine);
  if (start.starts_with("#!"))
    return {Executable::Kind::kScript, machine::split(start.substr(2, start.find('\n') - 2), " \t")};
  Elf64_Ehdr header{};
  if (!start.starts_with(ELFMAG) || !read_plain(file, 0, header)) return {Executable::Kind::kUnknown};

  Executable elf{.kind = Executable::Kind::kElf,
                 .architecture = architecture_of(header),
                 .is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64};
  elf.is_native = elf.is_64_bit && header.e_machine == __ehdr_start.e_machine;
  if (elf.is_native) elf.loader = loader_of(file, header);
  return elf.is_native && !elf.loader ? Executable{Executable::Kind::kUnknown} : elf;
} catch (const Error&) {
  return {};
}

std::string native_architecture() { return architecture_of(__ehdr_start); }

}  // namespace hindsight::doctor
