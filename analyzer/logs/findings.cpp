#include "analyzer/logs/findings.h"

#include <fmt/format.h>

#include <array>

#include "analyzer/logs/case.h"
#include "analyzer/rules/rules.h"
#include "analyzer/units.h"

namespace hindsight {
namespace {

using enum Importance;
using logs::lists;

constexpr size_t kMostIncidentsTold = 4;

template <class Enum, size_t N>
std::string word_for(Enum value, const std::array<const char*, N>& words) {
  return words[static_cast<size_t>(value)];
}

std::string place_text(const Citation& citation) {
  return citation.line == kMissing ? citation.file : fmt::format("{}:{}", citation.file, citation.line);
}

std::string culprit_text(const Problem& problem) {
  if (problem.culprit == Culprit::unknown) return "Cause: not known from these logs.";
  return fmt::format(
      "Cause: {} ({}).",
      word_for(problem.culprit, std::array{"", "the program", "the driver", "the set-up", "hardware"}),
      word_for(problem.confidence, std::array{"possible", "likely", "certain"}));
}

// The kernel that was running on the incident's GPU, or else the last to start there. Only a process's last
// few are known, so an earlier incident has none.
const Moment* kernel_at(const Report& report, const GpuIncident& incident) {
  const Origin& origin = report.analysis.origins[incident.origin];
  const auto running = [&](const Moment& it) {
    return it.duration < 0 || it.start + it.duration >= incident.time;
  };
  // Of those without an end the first is running, and the others wait behind it.
  const auto rank = [&](const Moment& it) {
    return std::pair(running(it), it.duration < 0 ? -it.start : it.start);
  };
  const Moment* best = nullptr;
  for (const LastMoments& last : report.profile.processes) {
    if (last.origin != incident.origin || (incident.pid != kMissing && last.pid != incident.pid)) continue;
    for (const auto* moments : {&last.last_kernels, &last.in_flight, &last.open}) {
      for (const Moment& it : *moments) {
        const hind::Device* device = origin.device(it.track.pid, it.track.device);
        const bool same_gpu = device != nullptr && !incident.uuid.empty()
                                  ? device->uuid() == incident.uuid
                                  : incident.ordinal == kMissing || it.track.device == incident.ordinal;
        if (it.kind != hind::KERNEL || !same_gpu || it.start > incident.time) continue;
        if (best == nullptr || rank(it) > rank(*best)) best = &it;
      }
    }
  }
  return best;
}

std::string incident_text(const Report& report, const GpuIncident& incident) {
  const Origin& origin = report.analysis.origins[incident.origin];
  const int64_t into_run = incident.time - origin.zero();
  std::string when =
      duration_text(std::abs(into_run)) + (into_run < 0 ? " before" : " into") + " the recording";
  if (const Moment* kernel = kernel_at(report, incident)) {
    const int64_t since = incident.time - kernel->start;
    when = fmt::format("{} after kernel \"{}\" (#{}) {}{}, {}", duration_text(since), kernel->name,
                       kernel->id, kernel->duration == kUntimed ? "was launched" : "started",
                       kernel->duration >= 0 && since > kernel->duration
                           ? " and " + duration_text(since - kernel->duration) + " after it ended"
                           : "",
                       when);
  }
  return fmt::format("{}{}, {}, give or take {}.", report.analysis.where(origin), incident.text, when,
                     duration_text(incident.uncertainty_ns));
}

// Puts what the recordings add ahead of the finding's other evidence.
void add_joined_evidence(const Report& report, const Problem& problem, Finding& finding) {
  std::vector<std::string> lines;
  std::set<std::string> assumptions;
  for (const GpuIncident& incident : report.logs.gpu_incidents) {
    if (incident.problem_id != problem.id || lines.size() == kMostIncidentsTold) continue;
    lines.push_back(incident_text(report, incident));
    finding.places.push_back({static_cast<uint32_t>(incident.origin), {incident.time, incident.time}});
    assumptions.insert(incident.assumptions.begin(), incident.assumptions.end());
  }
  std::vector<Unjoined> unjoined;
  std::ranges::copy_if(report.logs.not_joined, std::back_inserter(unjoined),
                       [&](const Unjoined& it) { return it.problem_id == problem.id; });
  // Another run's fault does not belong in this one's post-mortem.
  if (lines.empty() && !problem.recorded && problem.relation == Relation::open && !unjoined.empty() &&
      std::ranges::all_of(unjoined, &Unjoined::is_elsewhere)) {
    finding.severity = std::min(finding.severity, hind::Note::WARNING);
    lines.emplace_back("It is not from the recorded run.");
  }
  lines.insert(lines.end(), assumptions.begin(), assumptions.end());
  finding.evidence.insert(finding.evidence.begin(), lines.begin(), lines.end());
}

// Whether a finding that is there already tells of the same thing.
bool tells_of(const Finding& finding, const Problem& problem) {
  if (lists("xid-79 gpu-off-bus", problem.id)) return lists("gpu-lost gpu-lost-elsewhere", finding.id);
  if (problem.id.starts_with("xid-"))
    return lists("xid xid-elsewhere", finding.id) &&
           finding.title.starts_with("Xid " + problem.id.substr(4) + " ");
  return (lists("python-exception process-aborted", problem.id) && finding.id == "abnormal-ending") ||
         (problem.id == "host-out-of-memory" && finding.id == "out-of-memory") ||
         (problem.id == "cuda-watchdog" && finding.id == "display-watchdog") ||
         (lists("cuda-kernel-fault cuda-assertion", problem.id) && finding.id == "gpu-fault");
}

}  // namespace

Finding finding_of(const Problem& problem) {
  Finding finding{problem.id, problem.severity, problem.title, problem.evidence, problem.advice};
  if (problem.period == Period::history)
    finding.evidence.emplace_back("This is history: it is only in earlier boots.");
  if (problem.period == Period::fixed) finding.title += " (since fixed)";
  if (problem.culprit != Culprit::unknown || problem.severity != hind::Note::INFO)
    finding.evidence.push_back(culprit_text(problem));
  for (const Citation& citation : problem.citations) {
    finding.evidence.push_back(fmt::format("{}{}{}{}", citation.is_effect ? "As a result, " : "",
                                           place_text(citation), citation.text.empty() ? "" : ": ",
                                           citation.text));
  }
  return finding;
}

void log_problems(const Report& report, std::vector<Finding>& findings) {
  const size_t earlier = findings.size();
  for (const Problem& problem : report.logs.problems) {
    Finding finding = finding_of(problem);
    add_joined_evidence(report, problem, finding);
    const auto told = std::find_if(findings.begin(), findings.begin() + earlier, [&](const Finding& it) {
      return problem.recorded && tells_of(it, problem);
    });
    if (told == findings.begin() + earlier) {
      findings.push_back(std::move(finding));
      continue;
    }
    // The recorder's note has the line, but knows no meanings, kernels or other logs.
    if (!problem.id.starts_with("xid-") && problem.id != "gpu-off-bus") continue;
    told->evidence.push_back(problem.title + ".");
    std::ranges::copy_if(finding.evidence, std::back_inserter(told->evidence), [&](const std::string& it) {
      return !it.ends_with(problem.citations.front().text);
    });
    told->places.insert(told->places.end(), finding.places.begin(), finding.places.end());
    if (told->severity == hind::Note::ERROR) told->advice = problem.advice;
  }
  if (report.logs.not_joined.empty()) return;
  constexpr size_t kMostListed = 8;
  Finding finding{"logs-not-joined",
                  hind::Note::INFO,
                  "Some GPU faults in the logs could not be placed in the run",
                  {},
                  "If a log has no time zone and is from elsewhere, run again with TZ set to its zone. "
                  "A converted log keeps the zone of its conversion."};
  for (const Unjoined& it : report.logs.not_joined) {
    if (finding.evidence.size() < kMostListed) finding.evidence.push_back(it.text);
  }
  findings.push_back(std::move(finding));
}

Table log_files_table(const LogDiagnosis& diagnosis) {
  const auto names = [](const std::set<std::string>& set) {
    return text_or_unknown(logs::list_text({set.begin(), set.end()}));
  };
  const auto time = [](const LogFile& file, int64_t moment) {
    return file.unix_ns.known() ? Cell(logs::unix_time_text(moment)) : Cell();
  };
  Table table = table_of<LogFile>(
      "logs", diagnosis.files.size() == 1 ? "Log" : "Logs", diagnosis.files,
      {{{"file", "File", Unit::path}, [](const LogFile& it) { return it.name; }},
       {{"content", "Content", Unit::text, high}, [=](const LogFile& it) { return names(it.sources); }},
       {{"host", "Host", Unit::text, medium}, [=](const LogFile& it) { return names(it.hosts); }},
       {{"lines", "Lines", Unit::count, high}, [](const LogFile& it) { return it.lines; }},
       {{"boots", "Boots", Unit::count, medium},
        [](const LogFile& it) { return it.boots > 0 ? Cell(it.boots) : Cell(); }},
       {{"from", "From", Unit::text, medium}, [=](const LogFile& it) { return time(it, it.unix_ns.begin); }},
       {{"to", "To", Unit::text, medium}, [=](const LogFile& it) { return time(it, it.unix_ns.end); }},
       {{"assumed", "Assumed", Unit::text, high}, [](const LogFile& it) {
          std::vector<std::string_view> assumed;
          if (it.year_assumed) assumed.emplace_back("year");
          if (it.order_assumed) assumed.emplace_back("order of day and month");
          if (it.zone_assumed) assumed.emplace_back("time zone");
          return text_or_unknown(fmt::format("{}", fmt::join(assumed, ", ")));
        }}});
  table.upright_if_single = true;
  table.limit_to(6);
  return table;
}

Table problems_table(const Diagnosis& diagnosis) {
  Table table = table_of<Problem>(
      "problems", "Problems", diagnosis.problems,
      {{{"id"}, [](const Problem& it) { return it.id; }},
       {{"gpus"}, [](const Problem& it) { return it.gpus; }},
       {{"cause"},
        [](const Problem& it) {
          return word_for(it.culprit, std::array{"unknown", "program", "driver", "set-up", "hardware"});
        }},
       {{"confidence"},
        [](const Problem& it) {
          return it.culprit == Culprit::unknown
                     ? Cell()
                     : word_for(it.confidence, std::array{"possible", "likely", "certain"});
        }},
       {{"period"},
        [](const Problem& it) {
          return word_for(it.period, std::array{"unknown", "current", "history", "fixed"});
        }},
       {{"incidents"}, [](const Problem& it) { return it.incidents; }},
       {{"citations"}, [](const Problem& it) {
          std::vector<std::string> places;
          std::ranges::transform(it.citations, std::back_inserter(places), place_text);
          return places;
        }}});
  table.data_only = true;
  return table;
}

Table gpu_incidents_table(const LogDiagnosis& diagnosis, const std::vector<Origin>& origins) {
  Table table = table_of<GpuIncident>(
      "gpu_incidents", "GPU incidents", diagnosis.gpu_incidents,
      {{{"file"}, [&](const GpuIncident& it) { return origins[it.origin].file; }},
       {{"text"}, [](const GpuIncident& it) { return it.text; }},
       {{"time_ns"}, [&](const GpuIncident& it) { return it.time - origins[it.origin].zero(); }},
       {{"uncertainty_ns"}, [](const GpuIncident& it) { return it.uncertainty_ns; }},
       {{"device"}, [=](const GpuIncident& it) { return count_cell(it.ordinal); }},
       {{"pid"}, [=](const GpuIncident& it) { return count_cell(it.pid); }},
       {{"assumptions"}, [](const GpuIncident& it) { return it.assumptions; }}});
  table.data_only = true;
  return table;
}

}  // namespace hindsight
