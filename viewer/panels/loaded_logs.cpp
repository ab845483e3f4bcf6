#include "viewer/panels/loaded_logs.h"

#include "analyzer/filter.h"
#include "analyzer/logs/problem.h"
#include "formats/attachments.h"

namespace hindsight::viewer {
namespace {

constexpr size_t kLinesBetweenReports = 1 << 14;

// Origins keep only the names of their attachments.
class AttachmentSink final : public Sink {
 public:
  Needs needs() const override { return {}; }

  Commit consume(const Batch& batch) override {
    return [this, &batch] {
      for (const hind::Attachment& piece : batch.facts.attachment()) {
        if (!is_raw_counters(piece)) *by_origin[batch.origin].add_attachment() = piece;
      }
    };
  }

  std::map<uint32_t, hind::Facts> by_origin;
};

}  // namespace

AllLines::AllLines(const std::vector<std::string>& paths, JobControl& control) {
  OriginSink survey(OriginSink::Depth::survey_events);
  AttachmentSink attachments;
  origins = open_reader(paths, control)(survey, {&sink, &attachments});
  logs::MergedClock clock(origins);
  std::map<std::string, size_t> by_name;
  std::vector<int64_t> lines_of_origin(origins.size());
  entries = spool.entries(clock, [&](const logs::Line& line, const LogEntry& entry) {
    const uint32_t origin = line.group->origin;
    if (stretches.empty() || stretches.back().origin != origin)
      stretches.push_back({entry.offset, origin, lines_of_origin[origin]});
    ++lines_of_origin[origin];
    const auto [known, is_new] = source_of.try_emplace(line.group);
    if (is_new) {
      const std::string name = cited_file(origins[line.group->origin].file, line.group->file);
      known->second = by_name.try_emplace(name, sources.size()).first->second;
      if (known->second == sources.size()) sources.push_back({name});
    }
    LogSource& source = sources[known->second];
    if (++source.lines % kLinesBetweenReports == 0) control.report(1);
    source.errors += line.severity != kMissing && line.severity <= kError;
    source.warnings += line.severity == kWarning;
    return true;
  });
  several_logs = sources.size() > 1;
  for (const auto& [origin, facts] : attachments.by_origin) {
    for (auto& [member, content] : attached_files(facts)) {
      const std::string name = cited_file(origins[origin].file, member);
      if (!by_name.contains(name)) sources.push_back({.name = name, .content = std::move(content)});
    }
  }
  // One log is in its own order, even where its clock was set back.
  if (several_logs) std::ranges::stable_sort(entries, {}, &LogEntry::unix_ns);
  assumptions = clock.assumptions();
}

TimelineRequest AllLines::request_for(const LogEntry& entry) const {
  const Stretch& stretch =
      *std::prev(std::ranges::upper_bound(stretches, entry.offset, {}, &Stretch::offset));
  const int64_t earlier = std::ranges::count_if(
      entries, [&](const LogEntry& it) { return it.offset >= stretch.offset && it.offset < entry.offset; });
  return {entry.unix_ns >= 0 ? Interval{entry.unix_ns, entry.unix_ns} : Interval(),
          TimelineRequest::Clock::unix_time, stretch.origin, stretch.first_id + earlier, hind::LOG};
}

std::shared_ptr<const SomeLines> filter_lines(const std::shared_ptr<const AllLines>& all,
                                              const WantedLines& wanted, JobControl& control) {
  auto some = std::make_shared<SomeLines>(SomeLines{all});
  if (wanted.words.empty() && wanted.level == 0 && wanted.source == nullptr) return some;
  some->filtered.emplace();
  // In any letter case, as a regular expression or else as it is written.
  const auto as_expression = name_pattern("(?i)" + wanted.words);
  const auto as_text = name_pattern("(?i)\\Q" + wanted.words);
  const bool is_plain = wanted.words.find_first_of(R"(\^$.|?*+()[]{})") == std::string::npos;
  const auto matches = [&](std::string_view words) {
    return as_expression(words) || (!is_plain && as_text(words));
  };
  const int64_t least_serious = wanted.level == 1 ? kWarning : kError;
  for (size_t at = 0; at < all->entries.size(); ++at) {
    if (at % kLinesBetweenReports == 0) control.report(1.0 * at / all->entries.size());
    const auto [line, words] = all->spool.at(all->entries[at].offset);
    if (wanted.level > 0 && (line.severity == kMissing || line.severity > least_serious)) continue;
    if (wanted.source != nullptr && &all->source(line) != wanted.source) continue;
    if (wanted.words.empty() || matches(words)) some->filtered->push_back(all->entries[at]);
  }
  // A file that is read on its own is in its own order.
  if (wanted.source != nullptr) std::ranges::sort(*some->filtered, {}, &LogEntry::offset);
  return some;
}

}  // namespace hindsight::viewer
