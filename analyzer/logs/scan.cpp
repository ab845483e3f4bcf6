#include "analyzer/logs/scan.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "analyzer/logs/traceback.h"

namespace hindsight::logs {
namespace {

// Orders tuples of strings and tuples of views alike, so that a search copies nothing.
struct ByText {
  using is_transparent = void;

  template <class Number, class... Texts>
  static auto viewed(const std::tuple<Number, Texts...>& key) {
    return std::apply(
        [](Number number, const Texts&... texts) { return std::tuple(number, std::string_view(texts)...); },
        key);
  }
  bool operator()(const auto& left, const auto& right) const { return viewed(left) < viewed(right); }
};

constexpr size_t kMostValues = 8;
constexpr size_t kMostRanks = 4096;
constexpr size_t kLongestValue = 240;
constexpr size_t kLongestText = 400;

// A quieter stretch than this ends an incident.
constexpr int64_t kLull = 300 * kSecond;

// Old incidents of one kind are folded together past the first limit, and sooner past the second. Past the
// third, new kinds are dropped and counted.
constexpr size_t kMostOfAKind = 32;
constexpr size_t kManyIncidents = 5'000;
constexpr size_t kMostIncidents = 20'000;

// How many lines a rule's `takes` and `adds_to` reach over. An entry of lspci is long.
constexpr int64_t kReach = 12;
constexpr int64_t kLspciReach = 160;

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

}  // namespace

Fields::Field& Fields::field(std::string_view name) {
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found != fields_.end() ? *found : fields_.emplace_back(Field{name});
}

void Fields::add(std::string_view name, std::string_view value) {
  value = value.substr(0, kLongestValue);
  Field& to = field(name);
  if (value.empty() || to.has_more || std::ranges::find(to.values, value) != to.values.end()) return;
  to.has_more = to.values.size() == (name == "rank" ? kMostRanks : kMostValues);
  if (!to.has_more) to.values.emplace_back(value);
}

void Fields::add(const Fields& other) {
  for (const Field& from : other.fields_) {
    for (const std::string& value : from.values) add(from.name, value);
    field(from.name).has_more |= from.has_more;
  }
}

void Fields::set(std::string_view name, std::string value) { field(name) = {name, {std::move(value)}}; }

const std::vector<std::string>& Fields::all(std::string_view name) const {
  static const std::vector<std::string> kNone;
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found == fields_.end() ? kNone : found->values;
}

std::string_view Fields::first(std::string_view name) const {
  const std::vector<std::string>& values = all(name);
  return values.empty() ? std::string_view() : values.front();
}

bool Fields::has_more(std::string_view name) const {
  return std::ranges::any_of(fields_, [&](const Field& it) { return it.name == name && it.has_more; });
}

class ScanSink::Collector {
 public:
  Collector() {
    for (const LogRule& rule : log_rules()) {
      if (!rule.takes.empty()) lenders_.insert(&log_rule(rule.takes));
    }
  }

  void add(uint32_t origin, const LogRows& rows, const Matches& matches) {
    const LogPlace* place = nullptr;
    OpenStream* open = nullptr;
    std::span<const Match> rest = matches.list;
    for (size_t at = 0; at < rows.size(); ++at) {
      const LogRow row = rows[at];
      if (row.place != place) open = &stream_of(origin, row);
      place = row.place;
      const std::span<const Match> own = take_matches(rest, at);
      Stream& stream = *open->stream;
      stream.last_line = row.line;
      // A recording's lines have no numbers, but their order still tells what is next to what.
      open->position = row.line == kMissing ? open->position + 1 : row.line;
      if (row.time.known()) stream.last = row.time;
      if (!stream.first.known()) stream.first = row.time;
      const std::string_view raised = open->tracebacks.exception_in(row.text);
      if (!stream.is_recorded()) {
        stream.boots.observe(row, own);
      } else if (!raised.empty()) {
        stream.exception = raised.substr(0, kLongestText);
        stream.exception_time = row.time;
      }
      if (open->tracebacks.is_source(row.text, open->position)) continue;
      bool shows_a_problem = false;
      for (const Match& match : own) {
        if (match.rule == &exception_rule_) continue;
        add(*open, row, *match.rule, matches.fields_of(match));
        shows_a_problem |= !match.rule->title.empty();
      }
      if (!raised.empty() && !shows_a_problem && !retells_a_failure(raised))
        add(*open, row, exception_rule_, std::array{FieldView{"key", exception_name(raised)}});
    }
  }

  Scan finish() {
    for (auto& [name, open] : streams_) {
      const auto begin = std::ssize(scan_.incidents);
      for (auto& [kind, incidents] : open.incidents)
        std::ranges::move(incidents, std::back_inserter(scan_.incidents));
      std::stable_sort(scan_.incidents.begin() + begin, scan_.incidents.end(),
                       [](const Incident& left, const Incident& right) {
                         return std::tie(left.first_line, left.first.own_ns) <
                                std::tie(right.first_line, right.first.own_ns);
                       });
    }
    return std::move(scan_);
  }

 private:
  // Fields that a line leaves for the next few.
  struct Loan {
    int64_t position = 0;
    std::vector<std::pair<std::string_view, std::string>> fields;
  };

  struct OpenStream {
    Stream* stream = nullptr;
    int64_t position = 0;
    std::string driver;
    std::map<std::tuple<const LogRule*, std::string, std::string>, std::deque<Incident>, ByText> incidents;
    std::map<std::pair<std::string_view, std::string>, Loan> loans;  // By rule and thread.
    Incident* latest_problem = nullptr;
    int64_t latest_position = 0;
    Tracebacks tracebacks;
  };

  OpenStream& stream_of(uint32_t origin, const LogRow& row) {
    const LogPlace& place = *row.place;
    const std::tuple name(origin, place.file, row.line == kMissing ? place.source : place.section,
                          place.host);
    auto found = streams_.find(name);
    if (found == streams_.end()) {
      found = streams_.emplace(name, OpenStream{}).first;
      const auto& [_, file, section, host] = found->first;
      found->second.stream =
          &scan_.streams.emplace_back(Stream{origin, file, section, host, std::string(place.boot)});
    }
    auto& sources = found->second.stream->sources;
    if (!sources.contains(place.source)) sources.emplace(place.source);
    return found->second;
  }

  void add(OpenStream& open, const LogRow& row, const LogRule& rule, std::span<const FieldView> own) {
    if (rule.id == "python-frame") return open.tracebacks.see_frame(row.text, open.position);
    if (!rule.adds_to.empty()) return add_details(open, rule, own);
    std::span<const FieldView> fields = own;
    Loan taken;
    if (!rule.takes.empty()) {
      taken = take_loan(open, rule, own);
      with_loan_.assign(own.begin(), own.end());
      for (const auto& [name, value] : taken.fields) with_loan_.push_back({name, value});
      fields = with_loan_;
    }
    if (lenders_.contains(&rule)) return lend(open, rule, fields);
    if (rule.id == "driver-loaded") open.driver = field_in(fields, "driver");
    Incident* incident = incident_for(open, row, rule, fields);
    if (incident == nullptr) {
      scan_.lines_dropped += rule.title.empty() ? 0 : 1;
      return;
    }
    ++incident->lines;
    incident->last_line = row.line;
    if (row.time.known()) incident->last = row.time;
    for (const auto& [name, value] : fields) incident->fields.add(name, value);
    if (rule.title.empty()) return;
    open.latest_problem = incident;
    open.latest_position = open.position;
  }

  static void add_details(OpenStream& open, const LogRule& rule, std::span<const FieldView> fields) {
    Incident* problem = open.latest_problem;
    if (problem == nullptr || open.position - open.latest_position > kReach ||
        !lists(rule.adds_to, problem->rule->id))
      return;
    for (const auto& [name, value] : fields) problem->fields.add(name, value);
  }

  static void lend(OpenStream& open, const LogRule& rule, std::span<const FieldView> fields) {
    constexpr size_t kMostLoans = 256;
    if (open.loans.size() > kMostLoans) open.loans.clear();
    Loan& loan = open.loans[{rule.id, std::string(field_in(fields, "thread"))}];
    loan = {open.position};
    for (const auto& [name, value] : fields) loan.fields.emplace_back(name, value);
  }

  static Loan take_loan(OpenStream& open, const LogRule& rule, std::span<const FieldView> fields) {
    auto loan = open.loans.extract({rule.takes, std::string(field_in(fields, "thread"))});
    const int64_t reach = rule.id.starts_with("pci-") ? kLspciReach : kReach;
    return loan && open.position - loan.mapped().position <= reach ? std::move(loan.mapped()) : Loan();
  }

  static bool continues(const Incident& incident, const LogRow& row, std::span<const FieldView> fields) {
    if (incident.boot != incident.stream->boots.boot()) return false;
    if (std::abs(time_between(incident.last, row.time).value_or(0)) > kLull) return false;
    // Another process that faults is another incident, but one that is merely affected is not.
    if (incident.rule->culprit != Culprit::program) return true;
    const std::string_view pid = field_in(fields, "pid");
    return pid.empty() || incident.fields.all("pid").empty() || incident.fields.first("pid") == pid;
  }

  Incident* incident_for(OpenStream& open, const LogRow& row, const LogRule& rule,
                         std::span<const FieldView> fields) {
    // A fault repeats in thousands of lines.
    if (const std::string_view named = field_in(fields, "gpu"); named != last_gpu_.first)
      last_gpu_ = {std::string(named), pci_slot(named)};
    const std::string& gpu = last_gpu_.second;
    std::string_view key = field_in(fields, rule.id == "pci-acs" ? "bridge" : "key");
    // NVML names a GPU by its ordinal alone, so the line is all that tells two apart.
    const std::string_view subject = gpu.empty() && row.device != kMissing ? row.text : gpu;
    auto kind = open.incidents.find(std::tuple(&rule, subject, key));
    if (kind == open.incidents.end()) {
      if (incidents_ >= kMostIncidents) return nullptr;
      kind = open.incidents.try_emplace({&rule, std::string(subject), std::string(key)}).first;
    }
    std::deque<Incident>& list = kind->second;
    if (!list.empty() && continues(list.back(), row, fields)) return &list.back();
    if (list.size() >= (incidents_ < kManyIncidents ? kMostOfAKind : 2)) {
      open.latest_problem = nullptr;
      fold_oldest(list);
    } else {
      ++incidents_;
    }
    return &list.emplace_back(Incident{.rule = &rule,
                                       .stream = open.stream,
                                       .gpu = gpu,
                                       .key = std::string(key),
                                       .device = row.device,
                                       .boot = open.stream->boots.boot(),
                                       .from_kernel = row.place->source == "kernel",
                                       .first = row.time,
                                       .first_line = row.line,
                                       .text = std::string(without_indent(row.text).substr(0, kLongestText)),
                                       .driver = open.driver});
  }

  static void fold_oldest(std::deque<Incident>& list) {
    Incident& oldest = list[0];
    const Incident& next = list[1];
    oldest.lines += next.lines;
    oldest.repeats += next.repeats;
    oldest.fields.add(next.fields);
    list[1] = std::move(oldest);
    list.pop_front();
  }

  const LogRule& exception_rule_ = log_rule("python-exception");
  Scan scan_;
  std::map<std::tuple<uint32_t, std::string, std::string, std::string>, OpenStream, ByText> streams_;
  std::set<const LogRule*> lenders_;
  std::vector<FieldView> with_loan_;
  std::pair<std::string, std::string> last_gpu_;  // As a line named it, and its slot.
  size_t incidents_ = 0;
};

ScanSink::ScanSink() : collector_(std::make_unique<Collector>()) {}
ScanSink::~ScanSink() = default;

Needs ScanSink::needs() const {
  Needs needs;
  add_log_needs(needs);
  needs.pick_lines = find_keywords;
  return needs;
}

Sink::Commit ScanSink::consume(const Batch& batch) {
  if (batch[hind::LOG].rows == 0) return {};
  LogRows rows(batch);
  Matches matches;
  for (size_t at = 0; at < rows.size(); ++at) {
    const LogRow row = rows[at];
    // A recording has the calls that its CUDA log speaks of, and other rules judge those.
    // A profiler's own messages are notes already.
    const std::string_view source = row.place->source;
    if (row.line != kMissing || (source != "cuda" && source != "profiler")) match_line(row.text, at, matches);
  }
  return [this, origin = batch.origin, rows = std::move(rows), matches = std::move(matches)] {
    collector_->add(origin, rows, matches);
  };
}

Scan ScanSink::finish() { return collector_->finish(); }

}  // namespace hindsight::logs
