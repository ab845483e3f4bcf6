#include "collector/launcher/output_lines.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include "formats/facts.h"
#include "formats/privacy.h"

namespace hindsight::launcher {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

// More is looked at than is kept, so that a secret which straddles the cut is still recognised.
constexpr size_t kLongestMasked = 2 * spool::kLongestText;

// This lets through 10,000 short lines or a megabyte a second, and twenty seconds' worth at once.
constexpr int64_t kNsPerLine = 100'000;
constexpr int64_t kNsPerByte = 1'000;
constexpr int64_t kBurstNs = 20 * kSecond;
constexpr size_t kLatestLines = 50;
constexpr int64_t kHoldNs = kSecond / 4;

struct LineBody {
  int64_t time = 0;
  int64_t stream = 0;
  int64_t bytes_before_cut = kMissing;
};

// Colours and cursor movements are noise in a log, and would hide a secret from the mask.
std::string without_escapes(std::string_view text) {
  std::string plain;
  for (size_t escape = text.find("\x1b["); escape != std::string_view::npos; escape = text.find("\x1b[")) {
    plain += text.substr(0, escape);
    const size_t last = text.find_first_not_of("0123456789:;<=>? ", escape + 2);
    text.remove_prefix(std::min(last, text.size() - 1) + 1);
  }
  return plain.append(text);
}

}  // namespace

void LineRecorder::add(std::string_view bytes) {
  now_ = now_ns(CLOCK_REALTIME);
  while (!bytes.empty()) {
    if (bytes.front() == '\n') {
      end_line();
    } else if (bytes.front() == '\r') {
      after_return_ = true;
    } else {
      // A progress bar is drawn over and over. One state a second is kept, and the last.
      if (std::exchange(after_return_, false) && line_.bytes > 0) {
        if (now_ - last_redraw_ >= kSecond) {
          last_redraw_ = now_;
          end_line();
        }
        line_ = {};
      }
      const size_t size =
          std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }) - bytes.begin();
      if (line_.bytes == 0) line_.time = now_;
      line_.text += bytes.substr(0, std::min(size, kLongestMasked - line_.text.size()));
      line_.bytes += size;
      bytes.remove_prefix(size - 1);
    }
    bytes.remove_prefix(1);
  }
}

void LineRecorder::end_line() {
  after_return_ = false;
  if (line_.bytes == 0) return;
  paid_until_ = std::clamp(paid_until_, now_ - kBurstNs, now_ + kSecond);
  if (paid_until_ < now_ && latest_.empty()) {
    paid_until_ += std::max<int64_t>(kNsPerLine, kNsPerByte * std::ssize(line_.text));
    write(line_);
  } else {
    // The end of a flood is what explains a failure, so the latest lines are the ones to keep.
    latest_.push_back(std::move(line_));
    if (latest_.size() > kLatestLines) {
      latest_.pop_front();
      ++dropped_;
    }
  }
  line_ = {};
}

void LineRecorder::tick() {
  if (dropped_ > 0 && open_spool()) spool_->count_dropped(spool::Loss::kEvent, std::exchange(dropped_, 0));
  if (holds_lines() && std::abs(now_ns(CLOCK_REALTIME) - last_held_write_) >= kHoldNs) write_held();
}

void LineRecorder::write_held() {
  last_held_write_ = now_ns(CLOCK_REALTIME);
  for (const Line& line : latest_) write(line);
  latest_.clear();
}

void LineRecorder::finish() {
  end_line();
  tick();
  write_held();
}

bool LineRecorder::open_spool() {
  if (!std::exchange(tried_spool_, true)) {
    if (spool::Layout* layout = inject::create_spool(spool::kOutputSuffix))
      lane_.emplace(spool_.emplace(*layout));
  }
  return spool_ && spool_->layout().abandoned == 0;
}

void LineRecorder::write(const Line& line) {
  if (!open_spool()) return;
  std::string text = masker_.mask(without_escapes(line.text));
  const bool cut = line.bytes > line.text.size() || text.size() > spool::kLongestText;
  text.resize(std::min(text.size(), spool::kLongestText));
  lane_->write(0, spool::RecordType::kMark,
               LineBody{line.time, stream_, cut ? static_cast<int64_t>(line.bytes) : kMissing}, {text});
}

bool drain_lines(SpoolReader& spool, Timeline& timeline) {
  return spool.drain([&](std::string_view records, int64_t&) {
    Definitions& definitions = timeline.batch.definitions;
    bool any_cut = false;
    while (const std::optional<Record> record = take_record(records)) {
      const auto line = read_as<LineBody>(record->body);
      const int64_t start = timeline.since_zero(line.time);
      // Checked here, because a name is stored even if its event is not.
      if (record->type != spool::RecordType::kMark || !timeline.window.contains(start)) continue;
      const std::array source{
          Attribute{definitions.text.intern("source"),
                    definitions.text.intern(line.stream == STDERR_FILENO ? "stderr" : "stdout")}};
      timeline.add(hind::LOG, {.start = start,
                               .name = definitions.text.intern(record->texts[0]),
                               .attributes = definitions.attributes.intern(source),
                               .bytes = line.bytes_before_cut});
      any_cut |= line.bytes_before_cut != kMissing;
    }
    if (any_cut) {
      add_note(timeline.batch.facts, hind::Note::INFO, "long-lines",
               "Lines of output were cut to 8,192 bytes. Each has its full length as its bytes.");
    }
  });
}

void report_lost_lines(SpoolReader& spool, Timeline& timeline) {
  if (const uint64_t lines = spool.take_losses(spool::Loss::kEvent)) {
    timeline.add_dropped(
        "Lines of output were passed on but not recorded, because they came too fast. --no-output leaves "
        "out the program's output.",
        static_cast<int64_t>(lines), spool.take_drop_times());
  }
}

}  // namespace hindsight::launcher
