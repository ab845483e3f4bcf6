#include "analyzer/logs/merged_log.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>

#include "formats/error.h"

namespace hindsight::logs {
namespace {

constexpr int64_t kSyslogError = 3;
constexpr int64_t kSyslogWarning = 4;

// A line that shows a problem is as serious as the problem, whatever level it was logged at.
int64_t severity_of(int64_t logged, std::span<const Match> matches) {
  for (const Match& match : matches) {
    if (match.rule->title.empty() || match.rule->severity == hind::Note::INFO) continue;
    const int64_t shown = match.rule->severity == hind::Note::ERROR ? kSyslogError : kSyslogWarning;
    return logged == kMissing ? shown : std::min(logged, shown);
  }
  return logged;
}

// Tools write 0000:3b:00, 00000000:3B:00.0 and 3b:00.0, and NCCL writes 3b000.
std::string address_pattern(const std::string& address) {
  const std::string bus = address.substr(5, 2);
  const std::string device = address.substr(8);
  return fmt::format(R"({}:{}:{}\b|(?:^|[^:\w]){}:{}\.\d|(?:busId |\[)0?{}{}0\b)", address.substr(0, 4), bus,
                     device, bus, device, bus.starts_with('0') ? bus.substr(1) : bus, device);
}

}  // namespace

std::function<bool(const LogRow&)> gpu_filter(const std::string& gpu, const std::vector<Origin>& origins) {
  int64_t ordinal = kMissing;
  std::string uuid;
  std::set<std::string> patterns;
  std::string address;
  if (RE2::FullMatch(gpu, R"((\d{1,4}))", &ordinal)) {
    patterns.insert(fmt::format(
        R"(\b(?:GPU[ -]?|cuda:|cudaDev |device ){0}(?:$|[^\w:-]|:\D|:$)|\[{0}\] .*NCCL )", ordinal));
  } else if (RE2::FullMatch(gpu, "(?i)(?:GPU-)?([0-9a-f]{8}(?:-[0-9a-f-]*)?)", &uuid)) {
    patterns.insert(uuid);
  } else if (RE2::FullMatch(gpu, R"((?i)(?:(?:0000)?[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}(?:\.\d)?)")) {
    address = pci_slot(gpu);
    patterns.insert(address_pattern(address));
  } else {
    throw Error("--gpu",
                "'" + gpu + "' is not a GPU. Give a number, a PCI address such as 3b:00, or a UUID.");
  }
  for (const Origin& origin : origins) {
    for (const hind::Device& device : origin.facts.device()) {
      const std::string its_address = pci_slot(device.pci_bus());
      const bool is_meant = (ordinal != kMissing && device.ordinal() == ordinal) ||
                            (!uuid.empty() && device.uuid().starts_with(uuid)) ||
                            (!address.empty() && its_address == address);
      if (is_meant && RE2::FullMatch(its_address, "[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}"))
        patterns.insert(address_pattern(its_address));
      if (is_meant && !device.uuid().empty()) patterns.insert(RE2::QuoteMeta(device.uuid()));
    }
  }
  const auto expression = std::make_shared<RE2>(fmt::format("(?i){}", fmt::join(patterns, "|")), RE2::Latin1);
  return [ordinal, expression](const LogRow& row) {
    return (ordinal != kMissing && row.device == ordinal) ||
           RE2::PartialMatch({row.text.data(), row.text.size()}, *expression);
  };
}

int64_t Line::boots_back() const {
  int64_t back = boot - group->boots->boot();
  std::from_chars(group->boot.data(), group->boot.data() + group->boot.size(), back);
  return back;
}

Needs LineSink::needs() const {
  Needs needs;
  add_log_needs(needs);
  needs.add(hind::LOG, {hind::STATUS});
  return needs;
}

std::pair<const LineGroup*, BootCounter*> LineSink::group_of(uint32_t origin, const LogPlace& place) {
  const std::string file(place.file);
  const std::string host(place.host);
  const std::string source(place.source);
  const size_t log =
      logs_.try_emplace({origin, file, std::string(place.section)}, logs_.size()).first->second;
  BootCounter& boots = boots_[{log, host}];
  const auto group = groups_.try_emplace(
      {log, host, source}, LineGroup{origin, file, source, host, std::string(place.boot), &boots, log});
  return {&group.first->second, &boots};
}

std::set<std::string> LineSink::sources() const {
  std::set<std::string> sources;
  for (const auto& [key, group] : groups_) sources.insert(group.source);
  return sources;
}

bool LineSink::is_one_text_log() const {
  return has_only_numbered_lines_ && std::ranges::all_of(groups_, [&](const auto& it) {
           const LineGroup& first = groups_.begin()->second;
           return it.second.origin == first.origin && it.second.file == first.file;
         });
}

void LineSink::note_gpus(const Matches& matches) {
  constexpr size_t kMostGpus = 64;
  std::string_view previous;
  for (const auto& [name, value] : matches.fields) {
    if (name == "gpu" && gpus_.size() < kMostGpus && std::exchange(previous, value) != value)
      gpus_.insert(pci_slot(value));
  }
}

Sink::Commit LineSink::consume(const Batch& batch) {
  LogRows rows(batch);
  Matches matches;
  std::vector<bool> passes(rows.size());
  for (size_t at = 0; at < rows.size(); ++at) {
    const LogRow row = rows[at];
    match_line(row.text, at, matches);
    passes[at] = (filter_.source.empty() || row.place->source == filter_.source) &&
                 (!filter_.text || filter_.text(row.text)) && (!filter_.gpu || filter_.gpu(row));
  }
  return [this, &batch, rows = std::move(rows), matches = std::move(matches), passes = std::move(passes)] {
    if (filter_.gpu) note_gpus(matches);
    const LogPlace* place = nullptr;
    std::pair<const LineGroup*, BootCounter*> group;
    std::span<const Match> rest = matches.list;
    for (size_t at = 0; at < rows.size(); ++at) {
      const LogRow row = rows[at];
      if (std::exchange(place, row.place) != row.place) group = group_of(batch.origin, *row.place);
      const std::span<const Match> own = take_matches(rest, at);
      if (row.line != kMissing) group.second->observe(row, own);
      has_only_numbered_lines_ &= row.line != kMissing;
      const int64_t severity = severity_of(batch[hind::LOG].status[at], own);
      if (!passes[at] || (filter_.severity && (severity == kMissing || severity > *filter_.severity)))
        continue;
      take_({row.time, group.first, row.line, severity, group.second->boot(), row.text.size()}, row.text);
    }
  };
}

MergedClock::MergedClock(const std::vector<Origin>& origins)
    : origins_(origins), clocks_(origins.begin(), origins.end()) {
  for (size_t at = 0; at < origins.size(); ++at) {
    if (!origins[at].is_logs()) recordings_.push_back(at);
  }
}

std::optional<int64_t> MergedClock::unix_ns(const Line& line) {
  latest_.resize(std::max(latest_.size(), line.group->log + 1));
  std::optional<int64_t>& latest = latest_[line.group->log];
  if (const std::optional<int64_t> time = own_time(line); time || line.time.known()) latest = time;
  return latest;
}

std::optional<int64_t> MergedClock::own_time(const Line& line) {
  const LineGroup& group = *line.group;
  const LogTime& time = line.time;
  if (time.own_ns) return clocks_[group.origin].to_unix(*time.own_ns);
  const bool is_assumed = time.year_assumed || time.zone_assumed || time.order_assumed;
  if (!time.known() || (time.unix_ns && !is_assumed)) return time.unix_ns;
  if (!time.unix_ns && line.boots_back() != 0) return std::nullopt;
  const auto assume = [&](std::string_view what) {
    assumptions_.insert(fmt::format("{}: {}", cited_file(origins_[group.origin].file, group.file), what));
  };
  // A bundle read the machine's clocks when it was gathered.
  if (const auto moment = time.unix_ns ? std::nullopt : clocks_[group.origin].from_uptime(*time.uptime_ns))
    return clocks_[group.origin].to_unix(*moment);
  for (const size_t at : recordings_) {
    const std::string& host = origins_[at].facts.run().host();
    if (!host.empty() && !group.host.empty() && !same_host(host, group.host)) continue;
    const std::optional<Placing> placing = clocks_[at].place(time, false);
    if (!placing) continue;
    std::ranges::for_each(placing->assumptions, assume);
    if (!time.unix_ns) assume(kSameBootAssumed);
    return clocks_[at].to_unix(placing->time);
  }
  if (time.unix_ns && told_.insert(line.group).second) {
    if (time.year_assumed)
      assume("The log gives no year, so it was taken from the date of the file or its bundle.");
    if (time.order_assumed)
      assume("The log's first dates do not show their order, so 3/5 is taken for 5 March and 3-5 for 3 May.");
    if (time.zone_assumed) assume("The log gives no time zone, so this machine's was taken.");
  }
  return time.unix_ns;
}

}  // namespace hindsight::logs
