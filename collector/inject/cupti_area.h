#pragma once

#include "collector/inject/process_log.h"
#include "collector/spool/gpu_area.h"

namespace hindsight::inject {

// Makes this process's GPU area. If it is not to be a file, or cannot be, it is ordinary memory and
// the launcher is told. Call it once.
spool::GpuArea& create_gpu_area(ProcessLog& process, bool as_file);

// Whether this is a forked child of the process that made the area. It inherits CUPTI and our
// objects, but neither our threads nor the spool, and must touch none of them.
bool in_forked_child();

}  // namespace hindsight::inject
