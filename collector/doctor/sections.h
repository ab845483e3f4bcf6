#pragma once

// The checks, a file for each section.

#include "collector/doctor/check.h"
#include "collector/doctor/doctor.h"
#include "collector/doctor/trials.h"

namespace hindsight::doctor {

Section check_driver(const Trials& trials);
Section check_tracing(const Trials& trials, const std::vector<std::string>& command);
Section check_host(const Trials& trials, const Options& options);

// Only reads files, so it is quick.
Section check_program(const std::string& name);

// Whether the file's mount has one of the ST_ flags of statvfs.
bool is_mounted_with(const std::filesystem::path& file, unsigned long flag);

}  // namespace hindsight::doctor
