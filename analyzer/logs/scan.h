#pragma once

// Reduces any number of log lines to a bounded list of incidents.

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analyzer/logs/boots.h"
#include "formats/sink.h"

namespace hindsight::logs {

// The first few distinct values of each field.
class Fields {
 public:
  void add(std::string_view name, std::string_view value);
  void add(const Fields& other);
  void set(std::string_view name, std::string value);

  const std::vector<std::string>& all(std::string_view name) const;
  std::string_view first(std::string_view name) const;

  // Whether `all` lacks some.
  bool has_more(std::string_view name) const;

 private:
  struct Field {
    std::string_view name;  // Outlives everything: it is in a table, or an expression of one.
    std::vector<std::string> values;
    bool has_more = false;
  };
  Field& field(std::string_view name);

  std::vector<Field> fields_;
};

// One host's lines in one file or section, or one source of a recording.
struct Stream {
  uint32_t origin = 0;
  std::string file;
  std::string section;
  std::string host;
  std::string boot;  // As the file or section is named: "0" for the boot at capture, "-1" for the one before.
  std::set<std::string, std::less<>> sources;
  int64_t last_line = kMissing;  // kMissing in a recording.
  LogTime first;
  LogTime last;
  BootCounter boots;
  std::string exception;  // In a recording, what its last Python traceback ended with.
  LogTime exception_time;

  bool is_recorded() const { return last_line == kMissing; }
};

// Lines of one rule about one thing, close together in time.
struct Incident {
  const LogRule* rule = nullptr;
  const Stream* stream = nullptr;
  std::string gpu;  // Its PCI address.
  std::string key;
  int64_t device = kMissing;  // In a recording, the launcher's ordinal for the GPU.
  int64_t boot = 0;
  bool from_kernel = false;
  LogTime first;
  LogTime last;
  int64_t first_line = kMissing;
  int64_t last_line = kMissing;
  int64_t lines = 0;
  int64_t repeats = 1;  // More than 1 where older incidents were folded into it, to bound memory.
  std::string text;     // Of the first line.
  std::string driver;   // The version that the stream last showed being loaded.
  Fields fields;
};

struct Scan {
  std::deque<Stream> streams;
  std::vector<Incident> incidents;  // By stream, then by first line.
  int64_t lines_dropped = 0;        // That matched, but were past the limit on incidents.
};

class ScanSink final : public Sink {
 public:
  ScanSink();
  ~ScanSink() override;

  Needs needs() const override;
  Commit consume(const Batch& batch) override;
  Scan finish();

 private:
  class Collector;
  std::unique_ptr<Collector> collector_;
};

}  // namespace hindsight::logs
