#include "cli/output_file.h"

#include <filesystem>

#include "converters/exporters/destination.h"

namespace hindsight {
namespace {

namespace fs = std::filesystem;

void refuse_unless_forced(const std::string& output, bool force) {
  if (!force) throw Error(output, "already exists. Choose another name, or add --force to replace it.");
}

}  // namespace

void check_folder_is_free(const std::string& output, const Inputs& inputs, bool force) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(output, ignored);
  if (!fs::exists(status)) return;
  if (!fs::is_directory(status)) throw Error(output, "exists and is not a folder. Choose another name.");
  if (fs::is_empty(output, ignored)) return;
  if (!Destination::is_export_folder(output))
    throw Error(output, "holds other files, which are never replaced. Choose a new folder.");
  const std::string inside = fs::canonical(output) / "";
  for (const InputFile& file : inputs.files()) {
    if (fs::weakly_canonical(file.name(), ignored).string().starts_with(inside))
      throw Error(output, "holds an input, and inputs are never changed. Choose another name.");
  }
  refuse_unless_forced(output, force);
}

void check_output_is_free(const std::string& output, const Inputs& inputs, bool force) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(output, ignored))) return;
  for (const InputFile& file : inputs.files()) {
    if (fs::equivalent(file.name(), output, ignored)) {
      throw Error(output, "is also an input, and inputs are never changed. Choose another name.");
    }
  }
  if (!fs::is_regular_file(output, ignored))
    throw Error(output, "is not an ordinary file. Choose another name.");
  refuse_unless_forced(output, force);
}

}  // namespace hindsight
