#pragma once

#include <vector>

#include "collector/inject/cupti_buffers.h"

namespace hindsight::inject {

// Whether the user asked to leave out this part of GPU tracing. If so the capture is told.
bool skips(ProcessLog& process, std::string_view part);

// Chooses what CUPTI traces. Every CUDA call is, however frequent: a driver that makes a cheap
// query dearer shows up nowhere else.
class CuptiKinds {
 public:
  CuptiKinds(const CuptiLibrary& cupti, ProcessLog& process, CuptiBuffers& buffers);

  // Call once the buffer callbacks are registered.
  void enable();

  // CUPTI takes this only once the driver has initialised. It is tried again if it was too early.
  void enable_migrations(bool last_chance);

 private:
  struct Wanted {
    CUpti_ActivityKind kind;
    const char* name;
    bool essential = true;
  };

  bool event_records_are_harmless() const;

  const CuptiLibrary& cupti_;
  ProcessLog& process_;
  std::vector<Wanted> wanted_;
  bool wants_migrations_;
};

}  // namespace hindsight::inject
