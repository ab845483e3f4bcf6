#include "collector/launcher/triggers.h"

namespace hindsight::launcher {
namespace {

using spool::RecordType;

constexpr int64_t kSpans = -2;
constexpr int64_t kProfiler = -3;

}  // namespace

void Triggers::read_ahead(SpoolReader& spool) {
  const int64_t pid = spool.layout().identity.pid;
  spool.read_ahead([&](std::string_view records, int64_t& tid) {
    while (const std::optional<Record> record = take_record(records)) add(*record, pid, tid);
  });
  for (auto& ends : span_ends_) {
    std::erase_if(ends, [&](const spool::Moment& end) {
      return timeline_.window.turn_off({pid, kSpans, end.key}, timeline_.since_zero(end.time));
    });
  }
  span_ends_ = {{{}, std::move(span_ends_[0])}};
}

void Triggers::add(const Record& record, int64_t pid, int64_t& tid) {
  Window& window = timeline_.window;
  const auto moment = read_as<spool::Moment>(record.body);
  const int64_t time = timeline_.since_zero(moment.time);
  const bool named = !window.options().range.empty() && record.texts[0] == window.options().range;
  if (record.type == RecordType::kThread) {
    tid = read_as<spool::ThreadBody>(record.body).tid;
  } else if (record.type == RecordType::kPush && named) {
    window.turn_on({pid, tid, moment.key}, time);
  } else if (record.type == RecordType::kPop) {
    window.turn_off({pid, tid, moment.key}, time);
  } else if (record.type == RecordType::kSpanStart && named) {
    window.turn_on({pid, kSpans, moment.key}, time);
  } else if (record.type == RecordType::kSpanEnd) {
    span_ends_[0].push_back(moment);
  } else if (record.type == RecordType::kProfiler && window.options().profiler_calls) {
    moment.key != 0 ? window.turn_on({pid, kProfiler, 0}, time)
                    : void(window.turn_off({pid, kProfiler, 0}, time));
  }
}

}  // namespace hindsight::launcher
