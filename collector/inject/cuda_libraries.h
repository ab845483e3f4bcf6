#pragma once

#include "collector/inject/process_log.h"

namespace hindsight::inject {

// Tells the launcher of the CUDA libraries that were loaded since the last call. It reads the
// loader's list and calls nothing in them. It is cheap when nothing is new, and never waits for
// another call.
void record_new_libraries(ProcessLog& process);

}  // namespace hindsight::inject
