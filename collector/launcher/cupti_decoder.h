#pragma once

#include "collector/launcher/spool_reader.h"
#include "collector/launcher/timeline.h"

namespace hindsight::launcher {

// Turns one process's CUPTI activity records into events and facts.
class CuptiDecoder {
 public:
  virtual ~CuptiDecoder() = default;

  virtual void add(const Record& record) = 0;

  // Call a few times a second.
  virtual void tick() = 0;
  virtual void finish() = 0;

  // Whether there has been a kernel, copy, memset or graph.
  virtual bool saw_gpu_work() const = 0;
};

// Exists only in a build with CUPTI's headers.
std::unique_ptr<CuptiDecoder> make_cupti_decoder(Timeline& timeline, const SpoolReader& spool,
                                                 const Track& process);

}  // namespace hindsight::launcher
