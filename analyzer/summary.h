#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/distribution.h"
#include "analyzer/filter.h"
#include "formats/sink.h"

namespace hindsight {

// What tells launches of one kernel, or copies of one kind, apart.
struct Shape {
  std::array<int64_t, 3> grid{kMissing, kMissing, kMissing};
  std::array<int64_t, 3> block{kMissing, kMissing, kMissing};
  int64_t registers = kMissing;
  int64_t shared_bytes = kMissing;
  int64_t local_bytes = kMissing;
  int64_t bytes = kMissing;

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// Such as "128x2x1". Empty if it is not known.
std::string dimensions_text(const std::array<int64_t, 3>& dimensions);

struct Group {
  std::string name;
  Shape shape;
  Distribution durations;
  int64_t untimed = 0;           // Events with no duration, which `durations` leaves out.
  std::optional<int64_t> bytes;  // Moved by the timed events, if known for all of them.
};

// Groups with the largest total first.
struct Summary {
  std::vector<Group> groups;
  int64_t total = 0;
};

inline bool has_bytes(Kind kind) {
  return kind == hind::COPY || kind == hind::MEMSET || kind == hind::ALLOCATION || kind == hind::RELEASE;
}

struct Grouping {
  bool by_shape = false;
  bool by_stem = false;
};

// Groups events by name. It keeps 4 bytes an event, which is what exact quantiles need.
class SummarySink final : public Sink {
 public:
  SummarySink(std::vector<Kind> kinds, Grouping grouping, Filter filter = {});
  ~SummarySink() override;

  Needs needs() const override;
  Commit consume(const Batch& batch) override;
  Summary finish();

 private:
  class Worker;
  struct Workers;

  std::vector<Kind> kinds_;
  Grouping grouping_;
  Filter filter_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace hindsight
