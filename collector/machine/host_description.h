#pragma once

#include <string>

#include "formats/capture.pb.h"

namespace hindsight::machine {

// Adds the settings of the host and the kernel module. Nothing that it reads can hang.
void describe_host(hind::Facts& facts);

// Such as "docker" or "kubernetes". Empty if there is no sign of one.
std::string container_kind();

bool is_wsl();

// Whether the kernel's log names processes by the pids that this process sees.
bool shares_pids_with_kernel();

}  // namespace hindsight::machine
