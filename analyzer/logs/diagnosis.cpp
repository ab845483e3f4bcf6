#include "analyzer/logs/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/logs/case.h"
#include "analyzer/logs/tables/codes.h"
#include "analyzer/units.h"
#include "formats/machine_text.h"

namespace hindsight {
namespace {

using namespace logs;

constexpr size_t kMostCited = 3;
constexpr size_t kMostEffects = 6;

// The lower, the more it matters now.
int urgency(Period period) {
  static constexpr std::array kOrder{Period::current, Period::unknown, Period::history, Period::fixed};
  return static_cast<int>(std::ranges::find(kOrder, period) - kOrder.begin());
}

// Trouble from outside the run says nothing of what happened in it, except that Xids are judged by pattern.
bool describes(const Episode& episode, const Episode& lead) {
  return lead.is_xid() || lead.is_outside() || !episode.is_outside();
}

std::vector<std::string> gpus_of(const Case& about) {
  const bool several_hosts = std::ranges::any_of(
      about.episodes, [&](const Episode* it) { return !may_share_machine(*it, *about.episodes.front()); });
  std::set<std::string> gpus;
  for (const auto* episodes : {&about.episodes, &about.effects}) {
    if (!gpus.empty()) break;
    for (const Episode* episode : *episodes) {
      const std::string name = episode->gpu.empty() && episode->device != kMissing
                                   ? std::to_string(episode->device)
                                   : episode->gpu;
      if (!name.empty() && describes(*episode, *about.episodes.front()))
        gpus.insert(several_hosts && !episode->host.empty() ? name + " of " + episode->host : name);
    }
  }
  return {gpus.begin(), gpus.end()};
}

std::string time_text(const Case& about, const Episode& episode, LogTime time) {
  if (!time.unix_ns) time = dated(time, episode, RunClock(about.origins[episode.stream->origin]));
  if (time.unix_ns) return unix_time_text(*time.unix_ns);
  return time.uptime_ns ? fmt::format("{:.3f} s after boot", *time.uptime_ns / 1e9) : "";
}

// How often and when, unless one cited line says it all.
std::string extent_text(const Case& about) {
  int64_t lines = 0;
  std::set<std::pair<const Stream*, int64_t>> boots;
  std::array<int64_t, 4> by_period{};
  const Episode* first = about.episodes.front();
  const Episode* last = first;
  for (const Episode* episode : about.episodes) {
    lines += episode->lines;
    by_period[static_cast<size_t>(episode->period)] += episode->repeats;
    if (episode->stream->boots.sees_boots()) boots.emplace(episode->stream, episode->boot);
    if (time_between(episode->first, first->first).value_or(0) > 0) first = episode;
    if (time_between(last->last, episode->last).value_or(0) > 0) last = episode;
  }
  if (lines == 1) return "";
  std::string text =
      fmt::format("{} in {}", counted(lines, "line"), counted(about.problem.incidents, "incident"));
  const int64_t earlier = by_period[static_cast<size_t>(Period::history)];
  const int64_t latest = by_period[static_cast<size_t>(Period::current)];
  if (earlier > 0 && latest > 0) {
    text += fmt::format(" ({} in the last boot, {} in earlier ones)", latest, earlier);
  } else if (earlier > 0 && boots.size() > 1) {
    text += fmt::format(" over {} boots", boots.size());
  }
  const std::string from = time_text(about, *first, first->first);
  const std::string to = time_text(about, *last, last->last);
  // Uptimes of different boots make no span.
  if (from.empty() || (!first->first.unix_ns && boots.size() > 1)) return text + ".";
  return text + (from == to || to.empty() ? ", at " + from : ", from " + from + " to " + to) +
         (first->first.year_assumed ? " (year assumed)." : ".");
}

void describe_gpus(Case& about) {
  if (about.problem.gpus.size() != 1) return;
  for (const Episode* clue : about.clues("gpu-uuid")) {
    if (clue->gpu != about.problem.gpus.front()) continue;
    about.problem.evidence.push_back(fmt::format("GPU {} is GPU-{}.", clue->gpu, clue->fields.first("uuid")));
    return;
  }
}

void add_clues(Case& about) {
  for (const std::string_view id : machine::pieces_of(about.rule.clues, " ")) {
    const std::vector<const Episode*> clues = about.clues(id);
    if (clues.empty()) continue;
    about.problem.evidence.emplace_back(clues.back()->rule->evidence);
    about.cite(*clues.back());
  }
}

Case open_case(std::vector<const Episode*> episodes, std::vector<const Episode*> effects,
               const std::deque<Episode>& all, const std::vector<Origin>& origins) {
  std::ranges::stable_sort(episodes, {}, [](const Episode* it) {
    return std::tuple(it->standing.relation, urgency(it->period), it->standing.distance_ns);
  });
  const Episode& lead = *episodes.front();
  const LogRule& rule = *lead.rule;
  Case about{rule, std::move(episodes), std::move(effects), all, origins};
  about.problem = {.id = lead.id(),
                   .severity = rule.severity,
                   .gpus = gpus_of(about),
                   .culprit = rule.culprit,
                   .confidence = rule.confidence,
                   .period = lead.period,
                   .relation = lead.standing.relation,
                   .incidents = 0};
  for (const Episode* episode : about.episodes) {
    if (describes(*episode, lead)) about.fields.add(episode->fields);
    about.problem.incidents += episode->repeats;
    about.problem.recorded |= episode->recorded;
  }
  // The line that stops a program often names it where the fault's own lines do not.
  for (const Episode* effect : about.effects) {
    if (effect->rule->id == "xid-stopped") about.fields.add("program", effect->fields.first("program"));
  }
  add_computed_fields(about);
  about.problem.title = fill_in(rule.title, about.fields);
  return about;
}

using Groups = std::map<std::pair<const LogRule*, std::string>, std::vector<const Episode*>>;

// A consequence is named, since its own title and advice would blame it.
void add_effects(Case& about) {
  std::set<std::string> named;
  for (const Episode* effect : about.effects) {
    if (named.size() == kMostEffects) break;
    if (!describes(*effect, *about.episodes.front())) continue;
    if (effect->rule->id == "sanitizer-errors" || !named.insert(effect->id()).second) continue;
    about.cite(*effect);
    about.problem.citations.back().is_effect = true;
  }
}

bool ran_to_its_end(const Case& about) {
  return std::ranges::all_of(about.episodes, [&](const Episode* it) {
    const Origin& origin = about.origins[it->stream->origin];
    return it->stream->is_recorded() && origin.facts.has_ending() && !origin.ended_abnormally();
  });
}

void add_standing(Case& about) {
  const Standing& standing = about.episodes.front()->standing;
  std::vector<std::string>& evidence = about.problem.evidence;
  const std::string logged =
      (about.episodes.size() > 1 ? "The nearest was logged " : "It was logged ") + standing.why;
  if (standing.relation == Relation::outside) {
    evidence.insert(evidence.begin(), {"It is not from the recorded run.", logged + "."});
    return;
  }
  if (standing.relation == Relation::lasting)
    evidence.insert(evidence.begin(), logged + ", and such a fault lasts until it is mended.");
  int64_t outside = 0;
  for (const Episode* episode : about.episodes) outside += episode->is_outside() ? episode->repeats : 0;
  if (outside > 0)
    evidence.push_back(fmt::format("Outside the recorded run: {}.", counted(outside, "incident")));
}

Problem close_case(Case about) {
  Problem& problem = about.problem;
  if (std::string text = fill_in(about.rule.evidence, about.fields); !text.empty())
    problem.evidence.push_back(std::move(text));
  problem.advice = fill_in(about.rule.advice, about.fields);
  for (size_t at = 0; at < std::min(about.episodes.size(), kMostCited); ++at) {
    if (describes(*about.episodes[at], *about.episodes.front())) about.cite(*about.episodes[at]);
  }
  add_clues(about);
  refine(about);
  describe_gpus(about);
  if (std::string text = extent_text(about); !text.empty()) problem.evidence.push_back(std::move(text));
  add_standing(about);
  add_effects(about);
  if (problem.period == Period::history || problem.relation == Relation::outside || ran_to_its_end(about))
    problem.severity = std::min(problem.severity, hind::Note::WARNING);
  if (problem.period == Period::fixed) {
    problem.severity = hind::Note::INFO;
    problem.advice = "Nothing needs doing, unless it comes back.";
    about.cite(*about.episodes.front()->fix);
  }
  return std::move(about.problem);
}

std::vector<Problem> problems_of(const std::deque<Episode>& episodes, const std::vector<Origin>& origins) {
  Groups causes;
  Groups effects;
  for (const Episode& episode : episodes) {
    const Episode& root = episode.cause != nullptr ? *episode.cause : episode;
    if (!episode.is_clue())
      (episode.cause != nullptr ? effects : causes)[{root.rule, root.key}].push_back(&episode);
  }
  using Order = std::tuple<int, int, int64_t, uint32_t, std::string_view, int64_t>;
  std::multimap<Order, Problem> ordered;
  for (auto& [kind, group] : causes) {
    Case about = open_case(std::move(group), std::move(effects[kind]), episodes, origins);
    const Episode& lead = *about.episodes.front();
    Problem problem = close_case(std::move(about));
    const Order order{-problem.severity,
                      problem.period == Period::history,
                      lead.first.unix_ns.value_or(INT64_MAX),
                      lead.stream->origin,
                      lead.stream->file,
                      lead.first_line};
    ordered.emplace(order, std::move(problem));
  }
  std::vector<Problem> problems;
  problems.reserve(ordered.size());
  for (auto& [order, problem] : ordered) problems.push_back(std::move(problem));
  return problems;
}

std::vector<LogFile> files_of(const Scan& scan, const std::vector<Origin>& origins) {
  std::vector<LogFile> files;
  std::map<std::pair<uint32_t, std::string_view>, size_t> index_of;
  for (const Stream& stream : scan.streams) {
    if (stream.is_recorded()) continue;
    const auto [index, is_new] = index_of.try_emplace({stream.origin, stream.file}, files.size());
    if (is_new) files.push_back({cited_file(origins[stream.origin].file, stream.file)});
    LogFile& file = files[index->second];
    file.sources.insert(stream.sources.begin(), stream.sources.end());
    if (!stream.host.empty()) file.hosts.insert(stream.host);
    file.lines = std::max(file.lines, stream.last_line);
    // A bug report has several views of the same boots.
    if (stream.boots.sees_boots() && stream.section.empty())
      file.boots = std::max(file.boots, stream.boots.boot() + 1);
    if (!stream.section.empty() && !stream.sources.contains("kernel")) continue;
    for (const LogTime& time : {stream.first, stream.last}) {
      if (time.unix_ns) file.unix_ns.cover({*time.unix_ns, *time.unix_ns});
      file.year_assumed |= time.year_assumed;
      file.zone_assumed |= time.zone_assumed;
      file.order_assumed |= time.order_assumed;
    }
  }
  return files;
}

// Whether it is part of what a bug report or a bundle gathers, and so no program's output.
bool is_system_file(const Stream& stream) {
  return !stream.section.empty() ||
         std::ranges::any_of(std::array{"commands/", "/proc/", "/etc/", "/usr/", "/var/log/", "/var/lib/"},
                             [&](const char* folder) { return stream.file.starts_with(folder); });
}

std::vector<std::string> remarks_on(const std::deque<Episode>& episodes) {
  std::set<std::string> remarks;
  for (const Episode& episode : episodes) {
    if (episode.rule->id == "nccl-sockets") remarks.emplace(episode.rule->evidence);
    const std::string_view driver = episode.is_clue() ? episode.fields.first("driver") : "";
    if (!driver.empty() && is_driver_beyond_table(driver))
      remarks.insert(fmt::format(
          "Driver {} is newer than Hindsight's tables, so any faults of its own are unknown.", driver));
  }
  return {remarks.begin(), remarks.end()};
}

void add_recorded(const Stream& stream, LogDiagnosis& diagnosis) {
  diagnosis.also_read.insert(stream.section);
  const std::optional<int64_t> time = stream.exception_time.own_ns;
  if (!time) return;
  RaisedException& last = diagnosis.exceptions[stream.origin];
  if (last.text.empty() || *time > last.time) last = {stream.exception, *time};
}

}  // namespace

LogDiagnosis diagnose(const Scan& scan, const std::vector<StateRow>& state,
                      const std::vector<Origin>& origins) {
  const std::deque<Episode> episodes = episodes_of(scan, origins);
  LogDiagnosis diagnosis{{problems_of(episodes, origins)}, files_of(scan, origins), remarks_on(episodes)};
  for (const Stream& stream : scan.streams) {
    if (stream.is_recorded()) {
      add_recorded(stream, diagnosis);
      continue;
    }
    for (const std::string& source : stream.sources) {
      if (source != "text" || !is_system_file(stream)) diagnosis.sources.insert(source);
    }
  }
  for (const StateRow& row : state) diagnosis.also_read.insert(row.field);
  diagnose_state(state, origins, diagnosis);
  join_to_recordings(episodes, origins, diagnosis.gpu_incidents, diagnosis.not_joined);
  if (scan.lines_dropped > 0) {
    diagnosis.problems.push_back(
        {.id = "too-many-incidents",
         .title = counted(scan.lines_dropped, "line") + " of trouble went unexamined",
         .advice = "The logs hold over 20,000 incidents. Give fewer files at a time."});
  }
  std::ranges::stable_sort(diagnosis.problems, std::greater(), &Problem::severity);
  return diagnosis;
}

}  // namespace hindsight
