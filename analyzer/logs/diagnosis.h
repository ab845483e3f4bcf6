#pragma once

#include "analyzer/logs/join.h"
#include "analyzer/logs/problem.h"
#include "analyzer/logs/scan.h"
#include "analyzer/logs/state_rows.h"
#include "analyzer/origins.h"

namespace hindsight {

// One file that was read as a log.
struct LogFile {
  std::string name;
  std::set<std::string> sources;
  std::set<std::string> hosts;
  int64_t lines = 0;
  int64_t boots = 0;  // 0 if it does not show them.
  Interval unix_ns;
  bool year_assumed = false;
  bool zone_assumed = false;
  bool order_assumed = false;
};

// The last Python exception in a recording's output.
struct RaisedException {
  std::string text;
  int64_t time = 0;  // On the recording's clock.
};

struct LogDiagnosis : Diagnosis {
  std::vector<LogFile> files;
  std::vector<std::string> remarks;  // What is worth knowing about a machine, and no problem.
  std::vector<GpuIncident> gpu_incidents;
  std::set<Unjoined> not_joined;
  std::map<size_t, RaisedException> exceptions;  // By origin.

  // The fields of state that were read, and the sources of the recordings' own lines.
  std::set<std::string> also_read;
};

// Give a logs::ScanSink and a StateSink to a reading, and then their results to this.
LogDiagnosis diagnose(const logs::Scan& scan, const std::vector<StateRow>& state,
                      const std::vector<Origin>& origins);

}  // namespace hindsight
