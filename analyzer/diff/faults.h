#pragma once

// What shows that a recording is no sound run. Each fault completes a sentence that begins "a run that".

#include <map>

#include "analyzer/logs/scan.h"
#include "analyzer/timeline/timeline.h"

namespace hindsight::diff {

std::vector<std::string> faults_of(const Timeline& timeline);

struct PrintedFaults {
  std::string fatal;  // The first error that no process survives.
  std::string last;   // The last that one may survive, as it did if it went on working.
  int64_t last_time = INT64_MIN;
};

// Reads what programs printed. A script or a pipe can hide a failure from the exit status.
class PrintedFaultSink final : public Sink {
 public:
  Needs needs() const override;
  Commit consume(const Batch& batch) override { return scan_.consume(batch); }

  // By origin.
  std::map<uint32_t, PrintedFaults> finish();

 private:
  logs::ScanSink scan_;
};

// When the last kernel was launched or, with no GPU work, the last range began.
int64_t last_work_time(const Timeline& timeline);

// Whether the program's ending is known, but not that of the process which did the work.
bool works_in_child(const Timeline& timeline);

}  // namespace hindsight::diff
