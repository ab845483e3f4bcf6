#pragma once

#include <string>
#include <vector>

#include "formats/sink.h"

namespace hindsight {

// An event that began and was not seen to end.
struct UnfinishedEvent {
  uint32_t origin = 0;
  Kind kind = hind::OTHER;
  std::string name;
  Track track;
  int64_t start = 0;
};

// Keeps the unfinished events that started last, which say most about where a run stopped.
class UnfinishedSink final : public Sink {
 public:
  Needs needs() const override;
  Commit consume(const Batch& batch) override;

  // In the order in which they started.
  std::vector<UnfinishedEvent> finish();

 private:
  std::vector<UnfinishedEvent> events_;
};

}  // namespace hindsight
