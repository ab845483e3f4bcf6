#pragma once

#include <string>
#include <vector>

#include "formats/capture.pb.h"

namespace hindsight::launcher {

// Adds who ran what, and where. No name service is asked, because it could be on the network.
void describe_run(const std::vector<std::string>& command, hind::Run& run);

// Adds the machine's settings and the allow-listed environment variables.
void describe_machine(hind::Facts& facts);

// Ties the kernel's clocks to this moment of the recording.
void add_clock_samples(hind::Facts& facts, int64_t now);

}  // namespace hindsight::launcher
