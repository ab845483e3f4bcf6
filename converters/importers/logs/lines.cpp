#include "converters/importers/logs/lines.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "converters/importers/logs/scrubber.h"
#include "converters/importers/logs/text.h"

namespace hindsight::logs {
namespace {

constexpr size_t kLongestHost = 255;

// dmesg indents the later lines of a message, and `dmesg -H` gives most lines only an interval.
bool continues_a_message(std::string_view line) {
  return line.starts_with("      ") || line.starts_with("[  +") || line.starts_with("[ +");
}

// The journal marks a new boot with a line that names no host.
bool is_divider(std::string_view line) { return line.starts_with("-- "); }

size_t start_of_line(std::string_view text, size_t offset) {
  const void* newline = memrchr(text.data(), '\n', offset);
  return newline == nullptr ? 0 : static_cast<const char*>(newline) - text.data() + 1;
}

// The first and last lines that have a time give a log's span. Inside a log, only a few are tried.
void pick_timed_ends(const Passage& passage, std::vector<size_t>& offsets) {
  const size_t reach = passage.is_inner ? 16 : SIZE_MAX;
  const std::string_view text = passage.text;
  const auto picks = [&](size_t begin, size_t end) {
    if (!stamp_of(text.substr(begin, end - begin)).timed()) return false;
    offsets.insert(std::ranges::upper_bound(offsets, begin), begin);
    return true;
  };
  size_t front = 0;
  for (size_t lines = 0; lines < reach && front < text.size(); ++lines) {
    const size_t end = std::min(text.find('\n', front), text.size());
    if (picks(std::exchange(front, end + 1), end)) break;
  }
  for (size_t lines = 0, end = text.size(); lines < reach && end > front; ++lines) {
    const size_t begin = start_of_line(text, end);
    if (picks(begin, end)) break;
    end = begin - 1;
  }
}

class RowWriter {
 public:
  RowWriter(const Passage& passage, const TimeDefaults& defaults, const Needs& needs, Batch& batch)
      : passage_(passage),
        defaults_(defaults),
        wants_severity_(needs.has(hind::LOG, hind::STATUS)),
        batch_(batch),
        scrubber_(passage.section.empty() ? passage.member : passage.section),
        line_number_(passage.first_line) {}

  // Adds the line that holds this offset, unless it has been added. Returns where the next line begins.
  size_t add_line_at(size_t offset) {
    if (offset < done_) return done_;
    const std::string_view text = passage_.text;
    const size_t begin = offset == done_ ? done_ : start_of_line(text, offset);
    line_number_ += count_newlines(text.substr(done_, begin - done_));
    if (begin != done_ && (continues_a_message(text.substr(begin)) || is_divider(text.substr(begin))))
      look_back(begin);
    std::string_view line = text.substr(begin, text.find('\n', offset) - begin);
    done_ = begin + line.size() + 1;
    // A progress bar redraws its line after a \r, and an error often lands on the end of it.
    for (size_t end = 0; (end = line.find('\r')) != std::string_view::npos; line.remove_prefix(end + 1))
      add_row(line.substr(0, end));
    add_row(line);
    ++line_number_;
    return done_;
  }

 private:
  // Finds the stamp that a continuation line takes over, among lines that were not picked.
  void look_back(size_t begin) {
    constexpr int kMostLines = 200;
    for (int lines = 0; lines < kMostLines && begin > done_; ++lines) {
      const size_t end = begin - 1;
      begin = start_of_line(passage_.text, end);
      const std::string_view line = passage_.text.substr(begin, end - begin);
      if (continues_a_message(line)) continue;
      previous_ = stamp_of(line);
      return;
    }
  }

  void add_row(std::string_view line) {
    if (line.find_first_not_of(" \t") == std::string_view::npos) return;
    Stamp stamp = stamp_of(line);
    if (!stamp.timed() && continues_a_message(line)) stamp = previous_;
    if (is_divider(line)) stamp.host = previous_.host;
    previous_ = stamp;

    Definitions& definitions = batch_.definitions;
    const std::optional<int64_t> time = stamp.time ? unix_ns(*stamp.time, defaults_) : std::nullopt;
    const bool has_uptime = stamp.uptime_ns != kMissing;
    Event event{
        .start = time.value_or(has_uptime ? stamp.uptime_ns : 0),
        .duration = time || has_uptime ? 0 : kUntimed,
        .track = time || has_uptime ? track(time ? hind::REALTIME : hind::KERNEL_LOG) : 0,
        .name = definitions.text.intern(scrubber_.scrub(line)),
        .attributes = attributes(stamp, line),
        .status = stamp.severity == kMissing && wants_severity_ ? severity_word_in(line) : stamp.severity,
        .object = line_number_};
    if (time && has_uptime) event.reading = static_cast<double>(stamp.uptime_ns) / 1e9;
    batch_[hind::LOG].append(event);
  }

  Id track(hind::Clock clock) {
    Id& id = tracks_[clock];
    if (id == 0) id = batch_.definitions.tracks.intern({.clock = clock});
    return id;
  }

  std::string_view assumed_in(const Stamp& stamp) const {
    if (!stamp.time) return "";
    const bool zone = !stamp.time->zone_seconds && !defaults_.zone_seconds;
    if (stamp.time->either_order && !defaults_.month_first) return zone ? "order,zone" : "order";
    if (stamp.time->year != 0) return zone ? "zone" : "";
    return zone ? "year,zone" : "year";
  }

  Id attributes(const Stamp& stamp, std::string_view line) {
    const bool from_kernel =
        stamp.from_kernel || contains(line.substr(0, stamp.message_begin + 24), "NVRM: ");
    const std::array values{from_kernel ? "kernel" : passage_.source,
                            (stamp.host.empty() ? passage_.host : stamp.host).substr(0, kLongestHost),
                            assumed_in(stamp)};
    if (values == last_values_ && last_attributes_ != 0) return last_attributes_;
    TextPool& text = batch_.definitions.text;
    std::vector<Attribute> list;
    const auto add = [&](std::string_view key, std::string_view value) {
      if (!value.empty()) list.push_back({text.intern(key), text.intern(value)});
    };
    add("source", values[0]);
    add("host", values[1]);
    add("assumed", values[2]);
    add("file", passage_.member);
    add("section", passage_.section);
    add("boot", passage_.boot);
    last_values_ = values;
    return last_attributes_ = batch_.definitions.attributes.intern(list);
  }

  const Passage& passage_;
  const TimeDefaults& defaults_;
  bool wants_severity_;
  Batch& batch_;
  Scrubber scrubber_;
  size_t done_ = 0;
  int64_t line_number_;
  Stamp previous_;
  std::array<Id, hind::Clock_ARRAYSIZE> tracks_{};
  std::array<std::string_view, 3> last_values_;
  Id last_attributes_ = 0;
};

}  // namespace

void add_lines(const Passage& passage, const TimeDefaults& defaults, const Needs& needs, Batch& batch) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::string_view text = passage.text;
  const size_t first = text.find_first_not_of(kSpace);
  if (!needs.has(hind::LOG) || first == std::string_view::npos) return;
  RowWriter writer(passage, defaults, needs, batch);
  if (needs.pick_lines == nullptr) {
    for (size_t offset = 0; offset < text.size();) offset = writer.add_line_at(offset);
    return;
  }
  std::vector<size_t> offsets{first};
  needs.pick_lines(text, offsets);
  // One of the kernel's lines shows that a system log has them.
  if (const size_t kernel = passage.source == "syslog" ? text.find("kernel: ") : std::string_view::npos;
      kernel != std::string_view::npos)
    offsets.insert(std::ranges::upper_bound(offsets, kernel), kernel);
  pick_timed_ends(passage, offsets);
  offsets.push_back(text.find_last_not_of(kSpace));
  for (const size_t offset : offsets) writer.add_line_at(offset);
}

}  // namespace hindsight::logs
