#include <fmt/format.h>

#include <mutex>

#include "converters/importers/chrome_trace/event_reader.h"
#include "converters/importers/chrome_trace/metadata.h"
#include "converters/importers/chrome_trace/survey.h"
#include "converters/registry.h"
#include "converters/text_stream.h"
#include "formats/facts.h"

namespace hindsight::chrome_trace {
namespace {

// A task's remainder is taken this many tasks later, when the pump has long run it.
constexpr size_t kLag = 32;

constexpr size_t kPairsInTask = 8192;

std::unique_ptr<ByteStream> text_stream_of(const File& file) { return as_utf8(ByteStream::open(file)); }

bool has_chrome_event(const Piece& piece) {
  EventParser parser;
  return std::ranges::any_of(piece.events, [&](std::string_view object) {
    const ChromeEvent* event = parser.parse(object);
    return event != nullptr && event->phase() != '\0' && !(event->pid.empty() && event->ts.empty());
  });
}

// Whether it is one of the format's top-level members that hold events of other kinds.
bool holds_other_events(const JsonMember& member) {
  const auto [key, value] = member;
  const bool is_known = key == "samples" || key == "systemTraceEvents" || key == "powerTraceAsString";
  return is_known && value != "null" && skip_spaces(value.substr(1)).size() > 1;
}

void report_totals(const Totals& totals, hind::Facts& facts) {
  if (totals.start_ns) facts.mutable_run()->set_start_ns(*totals.start_ns);
  if (totals.end_ns) facts.mutable_run()->set_end_ns(*totals.end_ns);
  for (const auto& [place, name] : totals.text_ids) {
    if (!totals.named.contains(place)) add_name(facts, place, name);
  }
  if (const auto& [events, offset] = totals.damage; offset) {
    add_gap(
        facts, hind::Gap::DAMAGED,
        fmt::format("Events that are malformed or too large were skipped, the first at byte {} of the JSON.",
                    *offset),
        events > 0 ? std::optional(events) : std::nullopt);
  }
  std::vector<std::string> counts;
  for (const auto& [description, count] : totals.left_out)
    counts.push_back(fmt::format("{} ({})", description, count));
  if (counts.empty()) return;
  add_note(facts, hind::Note::WARNING, "events-not-imported",
           fmt::format("Parts of the Chrome trace were not imported: {}.", fmt::join(counts, ", ")),
           "Open the file in a trace viewer to see them.");
}

// The work of one task, and what it leaves for the source. The source takes remainders in the order of the
// file, so that no result depends on the order in which tasks run.
class Job {
 public:
  using Read = std::function<Remainder(const Needs&, Batch&)>;

  explicit Job(Read read) : read_(std::move(read)) {}

  void run(const Needs& needs, Batch& batch) {
    const std::scoped_lock lock(mutex_);
    remainder_ = std::exchange(read_, nullptr)(needs, batch);
  }

  // Waits for a task that is running, but not for one that has yet to start.
  Remainder take_remainder() {
    const std::scoped_lock lock(mutex_);
    if (!read_) return std::move(remainder_);
    Batch unused;
    return read_(Needs(), unused);
  }

 private:
  std::mutex mutex_;
  Read read_;
  Remainder remainder_;
};

class TraceSource final : public Source {
 public:
  TraceSource(const File& file, const Needs& needs)
      : needs_(needs),
        survey_(survey_of(*text_stream_of(file))),
        stream_(text_stream_of(file)),
        splitter_(*stream_) {
    if (const std::string recorder(survey_.dialect->recorder()); !recorder.empty())
      facts_.mutable_run()->set_recorder(recorder);
  }

  std::optional<Task> next() override {
    if (finished_) return std::nullopt;
    if (!all_split_) {
      collect_jobs(kLag);
      if (std::optional<Task> task = pairs_task()) return task;
      if (std::optional<Piece> piece = splitter_.next()) return piece_task(std::move(*piece));
      all_split_ = true;
      collect_jobs(0);
      if (const int64_t count = stitcher_.finish(); count > 0)
        totals_.left_out["ends without a begin"] = count;
    }
    collect_jobs(kLag);
    if (std::optional<Task> task = pairs_task()) return task;
    return closing_task();
  }

  double progress() const override { return stream_->progress(); }

 private:
  Task piece_task(Piece piece) {
    for (const JsonMember& member : piece.metadata) {
      damaged_metadata_ |= !read_metadata(member, facts_);
      if (holds_other_events(member)) ++totals_.left_out[fmt::format("members named {}", member.key)];
    }
    if (survey_.unix_time) facts_.mutable_run()->set_time_zero_ns(0);
    return task_for([this, piece = std::move(piece), facts = std::exchange(facts_, {})](const Needs& needs,
                                                                                        Batch& batch) {
      batch.facts = facts;
      return read_events(piece, *survey_.dialect, needs, batch);
    });
  }

  std::optional<Task> pairs_task() {
    std::vector<KeptPair> pairs = stitcher_.take(kPairsInTask);
    if (pairs.empty()) return std::nullopt;
    return task_for([this, pairs = std::move(pairs)](const Needs& needs, Batch& batch) {
      return Remainder{read_pairs(pairs, *survey_.dialect, needs, batch), {}};
    });
  }

  Task task_for(Job::Read read) {
    const std::shared_ptr<Job>& job = jobs_.emplace_back(std::make_shared<Job>(std::move(read)));
    return {0, [this, job](Batch& batch) { job->run(needs_, batch); }};
  }

  void collect_jobs(size_t left) {
    for (; jobs_.size() > left; jobs_.pop_front()) {
      Remainder remainder = jobs_.front()->take_remainder();
      totals_.add(remainder.totals);
      stitcher_.add(std::move(remainder.halves));
    }
  }

  Task closing_task() {
    finished_ = true;
    collect_jobs(0);
    totals_.add({.damage = splitter_.outline().damage});
    report_totals(totals_, facts_);
    survey_.dialect->report(totals_, facts_);
    report_ending();
    return {0, [this](Batch& batch) { batch.facts = facts_; }};
  }

  void report_ending() {
    const Outline& outline = splitter_.outline();
    // The format lets a writer leave the bracket out. Kineto does not.
    const bool left_open = outline.open_array && !survey_.is_kineto;
    if (stream_->problem() == ByteStream::Problem::damaged) {
      add_gap(facts_, hind::Gap::DAMAGED,
              "The file's compression is damaged: later events are lost, and earlier ones may be wrong.");
    } else if ((outline.cut_short && !left_open) || stream_->problem() == ByteStream::Problem::cut_short) {
      add_gap(facts_, hind::Gap::CUT_SHORT, "The trace ends early: whatever came after that is lost.");
    } else if (left_open) {
      add_note(facts_, hind::Note::INFO, "trace-left-open",
               "The list of events has no closing bracket. The format allows that, so the file does not show "
               "whether its program finished.");
    }
    if (outline.damaged_metadata || damaged_metadata_)
      add_gap(facts_, hind::Gap::DAMAGED, "Metadata that is malformed or too large was skipped.", 0);
    if (outline.surplus_offset) {
      add_gap(facts_, hind::Gap::DAMAGED,
              fmt::format("The trace ends at byte {} of the JSON, and what follows it was not read.",
                          *outline.surplus_offset));
    }
  }

  Needs needs_;
  Survey survey_;
  std::unique_ptr<ByteStream> stream_;
  Splitter splitter_;
  std::deque<std::shared_ptr<Job>> jobs_;
  Stitcher stitcher_;
  Totals totals_;
  hind::Facts facts_;  // Not yet given to a task.
  bool damaged_metadata_ = false;
  bool all_split_ = false;
  bool finished_ = false;
};

bool recognise(std::string_view head) { return begins_like_json(to_utf8(head)); }

// Metadata can be long, so the head cannot tell whether JSON is a trace.
bool confirm(const File& file) {
  const std::unique_ptr<ByteStream> stream = text_stream_of(file);
  Splitter splitter(*stream, kLookAhead);
  const Outline& outline = splitter.outline();
  bool has_kineto_key = false;
  while (const std::optional<Piece> piece = splitter.next()) {
    if (outline.has_event_key || has_chrome_event(*piece)) return true;
    if (!piece->events.empty() || outline.damage.first_offset) return false;
    has_kineto_key |= std::ranges::any_of(piece->metadata, is_kineto_key, &JsonMember::key);
  }
  return has_kineto_key && outline.cut_short && !outline.damaged_metadata;
}

bool confirm_pytorch(const File& file) { return confirm(file) && is_kineto(*text_stream_of(file)); }

std::unique_ptr<Source> open(const File& file, const std::string&, const Needs& needs) {
  return std::make_unique<TraceSource>(file, needs);
}

}  // namespace

const Importer kPyTorch{"PyTorch profiler trace", recognise, open, true, confirm_pytorch};
const Importer kImporter{"Chrome JSON trace", recognise, open, true, confirm};

}  // namespace hindsight::chrome_trace
