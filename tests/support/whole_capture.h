#pragma once

// A small capture as one batch.

#include <fcntl.h>

#include "formats/facts.h"
#include "formats/hind/reader.h"
#include "formats/hind/writer.h"

namespace hindsight {

inline Batch read_whole(const std::string& path) {
  const File file = File::open_for_reading(path);
  const Needs needs = Needs::everything();
  const std::unique_ptr<Source> source = read_capture(file, needs);
  Batch whole;
  for (Batch part; const std::optional<Task> task = source->next(); part.clear()) {
    task->fill(part);
    whole.append(part);
  }
  settle_facts(whole.facts);
  return whole;
}

inline void write_whole(const Batch& batch, const std::string& path) {
  File output(creat(path.c_str(), 0666), path);
  CaptureWriter writer(output);
  writer.write(batch);
  writer.close();
}

}  // namespace hindsight
