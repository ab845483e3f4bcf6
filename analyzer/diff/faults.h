#pragma once

// What shows that a recording is no sound run. Each fault completes a sentence that begins "a run that".

#include <map>

#include "analyzer/logs/scan.h"
#include "analyzer/timeline/timeline.h"

namespace hindsight::diff {

std::vector<std::string> faults_of(const Timeline& timeline);

// Reads what programs printed. A script or a pipe can hide a failure from the exit status.
class PrintedFaultSink final : public Sink {
 public:
  Needs needs() const override;
  Commit consume(const Batch& batch) override { return scan_.consume(batch); }

  // The first in each origin.
  std::map<uint32_t, std::string> finish();

 private:
  logs::ScanSink scan_;
};

// Whether the program's ending is known, but not that of the process which did the work.
bool works_in_child(const Timeline& timeline);

}  // namespace hindsight::diff
