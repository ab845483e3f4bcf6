#include "formats/hind/reader.h"

#include <map>
#include <utility>

#include "formats/error.h"
#include "formats/facts.h"
#include "formats/hind/marker.h"
#include "formats/hind/segment_decoder.h"

namespace hindsight {
namespace {

constexpr uint64_t kLongestDamagedStart = uint64_t{8} << 20;

// A segment that has lost bytes is read on into the next. Were all like that, the time would be quadratic.
constexpr uint64_t kMostRereadings = 16;

// Walks from marker to marker. Only the walk is serial; each segment is a task.
class CaptureSource final : public Source {
 public:
  CaptureSource(const File& file, uint64_t size, const Needs& needs, ExpansionBudget* budget)
      : file_(file), size_(size), needs_(needs), budget_(budget) {}

  std::optional<Task> next() override {
    hind::Facts losses;
    while (!finished_) {
      std::optional<PlacedMarker> placed = next_marker();
      if (snapshot_ && (!placed || placed->marker.file_id() != file_id_))
        return task_for(*std::exchange(snapshot_, std::nullopt), losses);
      if (!placed) {
        report_end(losses);
        finished_ = true;
        break;
      }
      reread_bytes_ += std::max(std::min(expected_at_, size_), placed->begin) - placed->begin;
      if (reread_bytes_ / kMostRereadings > size_) {
        add_gap(losses, hind::Gap::DAMAGED,
                "Reading stopped at byte " + std::to_string(placed->begin) + ": too many segments overlap.");
        finished_ = true;
        break;
      }
      report_skipped(*placed, losses);
      step_past(*placed);
      track_snapshots(*placed);
      if (placed->marker.role() == hind::Marker::SEGMENT) return task_for(std::move(*placed), losses);
    }
    if (losses.gap().empty()) return std::nullopt;
    return Task{origin_, [losses](Batch& batch) { batch.facts = losses; }};
  }

  double progress() const override { return expected_at_ >= size_ ? 1 : 1.0 * expected_at_ / size_; }

 private:
  Task task_for(PlacedMarker placed, const hind::Facts& losses) {
    origin_ = origins_.try_emplace({files_seen_, placed.marker.origin()}, origins_.size()).first->second;
    const uint64_t reached = std::max(earned_until_, std::min(expected_at_, size_));
    if (budget_ != nullptr) budget_->earn(reached - std::exchange(earned_until_, reached));
    return Task{origin_, [this, segment = std::move(placed), losses](Batch& batch) {
                  batch.facts = losses;
                  decode_segment(file_, segment, needs_, batch, size_, budget_);
                }};
  }

  void track_snapshots(PlacedMarker& placed) {
    const hind::Marker::Role role = placed.marker.role();
    if (role == hind::Marker::SNAPSHOT) {
      next_snapshot_ = placed;
    } else if (role != hind::Marker::SEGMENT) {
      snapshot_ = next_snapshot_ = std::nullopt;
    } else if (expected_at_ <= size_) {
      if (next_snapshot_) snapshot_ = std::exchange(next_snapshot_, std::nullopt);
    } else if (snapshot_) {
      // Part of a torn segment could end a range that the snapshot has as open, so none of it is read.
      placed.end = size_;
    }
  }

  // Searching starts inside the last segment, because bytes may have gone missing from it.
  std::optional<PlacedMarker> next_marker() const {
    std::optional<PlacedMarker> placed = read_marker(file_, expected_at_);
    if (placed && (continues_file(placed->marker) || starts_another_file(placed->marker)))
      return checked(placed);
    for (uint64_t from = last_marker_end_; (placed = find_marker(file_, from, size_)); from = placed->end) {
      if (continues_file(placed->marker) || (closed_ && starts_another_file(placed->marker))) break;
    }
    return checked(placed);
  }

  // Rejects the markers of a capture that is attached inside this one, and repeated stretches.
  bool continues_file(const hind::Marker& marker) const {
    return !file_id_ || (marker.file_id() == *file_id_ && !closed_ &&
                         marker.role() != hind::Marker::OPENING && marker.segments_before() >= segments_);
  }

  // Captures joined with `cat` are a capture.
  bool starts_another_file(const hind::Marker& marker) const {
    return marker.file_id() != file_id_ && (closed_ || marker.role() == hind::Marker::OPENING);
  }

  std::optional<PlacedMarker> checked(std::optional<PlacedMarker>& placed) const {
    if (placed && placed->end > size_) return std::nullopt;
    if (placed && placed->marker.major_version() > kMajorVersion) {
      throw Error(file_.name(), "is a capture in format " + std::to_string(placed->marker.major_version()) +
                                    ", written by a newer Hindsight; this one reads format " +
                                    std::to_string(kMajorVersion) + ". Upgrade Hindsight to open it.");
    }
    return std::move(placed);
  }

  void report_skipped(const PlacedMarker& placed, hind::Facts& losses) {
    const hind::Marker& marker = placed.marker;
    if (marker.file_id() != file_id_) {
      if (file_id_ && !closed_) report_unclosed(expected_at_, losses);
      file_id_ = marker.file_id();
      ++files_seen_;
      segments_ = events_ = 0;
    }
    const std::string place = "before byte " + std::to_string(placed.begin);
    if (marker.segments_before() > segments_) {
      const uint64_t segments = marker.segments_before() - segments_;
      const uint64_t events = marker.events_before() - std::min(events_, marker.events_before());
      add_gap(losses, hind::Gap::DAMAGED,
              "Lost " + std::to_string(events) + " events: " + std::to_string(segments) +
                  (segments == 1 ? " segment " + place + " is" : " segments " + place + " are") +
                  " damaged or missing.",
              events);
    } else if (placed.begin > expected_at_) {
      add_gap(losses, hind::Gap::DAMAGED,
              "Skipped " + std::to_string(placed.begin - expected_at_) + " unreadable bytes " + place + ".",
              0);
    }
  }

  void step_past(const PlacedMarker& placed) {
    const hind::Marker& marker = placed.marker;
    expected_at_ = last_marker_end_ = placed.end;
    segments_ = marker.segments_before() + (marker.role() == hind::Marker::SEGMENT ? 1 : 0);
    events_ = marker.events_before();
    closed_ = marker.role() == hind::Marker::CLOSING;
    for (const hind::Part& part : marker.part()) {
      expected_at_ += stored_bytes(part);
      events_ += marker.role() == hind::Marker::SEGMENT ? part.rows() : 0;
    }
  }

  void report_end(hind::Facts& losses) const {
    if (!closed_) {
      report_unclosed(std::min(expected_at_, size_), losses);
    } else if (expected_at_ < size_) {
      add_gap(losses, hind::Gap::DAMAGED,
              "Skipped " + std::to_string(size_ - expected_at_) +
                  " unreadable bytes after the end of the capture.");
    }
  }

  static void report_unclosed(uint64_t offset, hind::Facts& losses) {
    add_gap(losses, hind::Gap::CUT_SHORT,
            "The capture stops at byte " + std::to_string(offset) +
                " without its closing marker: it was cut short or is still being written. If its "
                "recorder was killed, run `hindsight recover` on it, on the machine that recorded it.");
  }

  const File& file_;
  const uint64_t size_;  // As it was at first: what a recorder appends meanwhile is not seen.
  const Needs needs_;
  ExpansionBudget* const budget_;

  uint64_t earned_until_ = 0;
  uint64_t expected_at_ = 0;
  uint64_t last_marker_end_ = 0;
  uint64_t reread_bytes_ = 0;
  std::optional<uint64_t> file_id_;
  uint64_t segments_ = 0;
  uint64_t events_ = 0;
  bool closed_ = false;
  bool finished_ = false;
  std::optional<PlacedMarker> snapshot_;
  std::optional<PlacedMarker> next_snapshot_;  // Takes effect with the segment after it.

  size_t files_seen_ = 0;
  std::map<std::pair<size_t, uint32_t>, uint32_t> origins_;
  uint32_t origin_ = 0;
};

// Tells sinks where each origin ends, so that a capture of many ranks is not held in memory at once.
// Only a capture with several origins pays for the second walk over its markers that this takes.
class EndMarkingSource final : public Source {
 public:
  EndMarkingSource(const File& file, const Needs& needs, std::shared_ptr<ExpansionBudget> budget)
      : file_(file),
        size_(file.size()),
        budget_(std::move(budget)),
        source_(file, size_, needs, budget_.get()) {}

  std::optional<Task> next() override {
    std::optional<Task> task = source_.next();
    if (!task) return task;
    if (task->origin > 0 && last_task_.empty()) {
      CaptureSource walk(file_, size_, Needs(), nullptr);
      for (size_t count = 0; const std::optional<Task> it = walk.next(); ++count)
        last_task_[it->origin] = count;
    }
    task->ends_origin = !last_task_.empty() && last_task_[task->origin] == tasks_;
    ++tasks_;
    return task;
  }

  double progress() const override { return source_.progress(); }

 private:
  const File& file_;
  const uint64_t size_;
  std::shared_ptr<ExpansionBudget> budget_;
  CaptureSource source_;
  size_t tasks_ = 0;
  std::map<uint32_t, size_t> last_task_;
};

}  // namespace

bool is_capture_with_damaged_start(const File& file) {
  return find_marker(file, 0, std::min(file.size(), kLongestDamagedStart)).has_value();
}

std::unique_ptr<Source> read_capture(const File& file, const Needs& needs,
                                     std::shared_ptr<ExpansionBudget> budget) {
  // A file that is still being recorded may have grown by the time that it is read.
  if (!budget) budget = std::make_shared<ExpansionBudget>(file.name(), UINT64_MAX);
  return std::make_unique<EndMarkingSource>(file, needs, std::move(budget));
}

}  // namespace hindsight
