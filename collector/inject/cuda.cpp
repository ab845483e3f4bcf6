// The CUDA driver's way into the library.

#include "collector/inject/cupti_tracing.h"

namespace hindsight::inject {

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::atomic_flag called;
  if (called.test_and_set()) return 1;
  ProcessLog* process = ProcessLog::current();
  if (process == nullptr) return 1;

  const auto give_up = [&](spool::CuptiProblem problem, std::string_view details) {
    process->spool.layout().gpu_state = spool::GpuState::kUnavailable;
    process->write(spool::RecordType::kCuptiProblem, problem, {details});
  };
  try {
#ifdef HINDSIGHT_HAS_CUPTI
    start_cupti_tracing(*process);
#else
    give_up(spool::CuptiProblem::kNotBuilt, "");
#endif
  } catch (const CuptiFailure& failure) {
    give_up(failure.problem, failure.what());
  } catch (const std::exception& error) {
    give_up(spool::CuptiProblem::kRefused, error.what());
  }
  return 1;
}

}  // namespace hindsight::inject
