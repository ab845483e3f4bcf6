#pragma once

#include <stdexcept>
#include <string>

#include "collector/inject/process_log.h"

namespace hindsight::inject {

struct CuptiFailure : std::runtime_error {
  CuptiFailure(spool::CuptiProblem cause, const std::string& details)
      : runtime_error(details), problem(cause) {}

  spool::CuptiProblem problem;
};

// Sends CUPTI's activity records to the spool until the process exits. Throws CuptiFailure.
void start_cupti_tracing(ProcessLog& process);

}  // namespace hindsight::inject
