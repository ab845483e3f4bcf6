// Finds the rank that a distributed job is waiting for, from PyTorch's flight-recorder dumps.

#include <fmt/format.h>

#include <filesystem>

#include "analyzer/logs/state_rows.h"
#include "analyzer/units.h"
#include "formats/machine_text.h"

namespace hindsight {
namespace {

using Ranks = std::set<int64_t>;
using Calls = std::map<int64_t, const StateRow*>;  // By sequence number.

constexpr size_t kMostShown = 3;

bool is_pending(const StateRow& call) { return call["state"] != "completed"; }

struct Dump {
  const StateRow* heading;
  std::vector<const StateRow*> rows;
};

// What one rank recorded of one group's collectives.
struct Progress {
  Calls calls;
  const StateRow* first_pending = nullptr;
  int64_t finished = kMissing;  // The last that it saw finish.

  int64_t issued() const { return calls.rbegin()->first; }
};

struct ProcessGroup {
  std::string title;
  Ranks members;
  std::map<int64_t, Progress> progress;
};

struct Job {
  std::map<int64_t, const StateRow*> dumps;  // A dump whose name has no rank gets a negative one.
  std::map<std::string, ProcessGroup> groups;
  std::map<int64_t, const StateRow*> waiting;  // Each rank's first unfinished call of any kind.
};

std::string ranks_text(const Ranks& ranks) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> names;
  for (const int64_t rank : ranks) {
    if (names.size() < kMostListed) names.push_back(rank < 0 ? "unknown" : std::to_string(rank));
  }
  return fmt::format(
      "rank{} {}{}", ranks.size() == 1 ? "" : "s", fmt::join(names, ", "),
      ranks.size() > kMostListed ? fmt::format(" and {} more", ranks.size() - kMostListed) : "");
}

std::string call_text(const StateRow& call, const ProcessGroup& group) {
  return fmt::format("{} number {} of {}", call.value, call["sequence"], group.title);
}

Citation cite(const StateRow& call) {
  return {call.place.file, call.place.line,
          fmt::format("{} number {}, {}, {}", call.value, call["sequence"], call["input"], call["state"])};
}

void add_dump(const Dump& dump, Job& job) {
  const int64_t rank = dump.heading->number() >= 0 ? dump.heading->number() : -1 - std::ssize(job.dumps);
  if (!job.dumps.emplace(rank, dump.heading).second) return;
  for (const StateRow* row : dump.rows) {
    const std::string& name = row->field == "group" ? row->value : (*row)["group"];
    ProcessGroup& group = job.groups[name];
    if (group.title.empty()) group.title = "group " + name;
    if (row->field == "group" && group.members.empty()) {
      const std::string& purpose = (*row)["purpose"];
      if (!purpose.empty() && purpose != "undefined")
        group.title = fmt::format("group {} ({})", name, purpose);
      for (const std::string& member : machine::split((*row)["ranks"], "[], "))
        group.members.insert(machine::leading_number(member).value_or(rank));
    }
    if (row->field == "group") continue;
    if (is_pending(*row)) job.waiting.emplace(rank, row);
    const int64_t sequence = machine::leading_number((*row)["sequence"]).value_or(kMissing);
    if (row->field != "collective" || sequence < 0) continue;
    Progress& progress = group.progress[rank];
    progress.calls.emplace(sequence, row);
    // A dump may hold only what is unfinished. A group's collectives finish in order.
    if (progress.first_pending == nullptr) progress.finished = is_pending(*row) ? sequence - 1 : sequence;
    if (progress.first_pending == nullptr && is_pending(*row)) progress.first_pending = row;
  }
}

// All dumps are one job, unless a rank comes twice. Then each folder is a job.
std::vector<Job> jobs_in(const std::vector<StateRow>& rows) {
  std::vector<Dump> dumps;
  std::set<std::string> ranks;
  bool repeats = false;
  for (const StateRow& row : rows) {
    if (row.field == "dump") {
      dumps.push_back({&row});
      repeats |= !row.value.empty() && !ranks.insert(row.value).second;
    } else if (!dumps.empty() &&
               (row.field == "group" || row.field == "collective" || row.field == "transfer")) {
      dumps.back().rows.push_back(&row);
    }
  }
  std::map<std::filesystem::path, Job> by_folder;
  for (const Dump& dump : dumps)
    add_dump(dump, by_folder[repeats ? std::filesystem::path((*dump.heading)["path"]).parent_path() : ""]);
  std::vector<Job> jobs;
  jobs.reserve(by_folder.size());
  for (auto& [folder, job] : by_folder) {
    // Some releases give the default group an empty list.
    for (auto& [name, group] : job.groups) {
      for (const auto& [rank, progress] : group.progress) group.members.insert(rank);
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

Problem problem_of(const char* id, hind::Note::Severity severity, Culprit culprit, Confidence confidence,
                   const char* advice) {
  return {.id = id, .severity = severity, .culprit = culprit, .confidence = confidence, .advice = advice};
}

void note(Problem& problem, std::string sentence, Citation citation) {
  if (problem.evidence.size() >= kMostShown) return;
  problem.evidence.push_back(std::move(sentence));
  problem.citations.push_back(std::move(citation));
}

// In the others, such as all_to_all and gather, ranks may rightly give different inputs.
bool needs_equal_inputs(const std::string& operation) {
  return operation.find("reduce") != std::string::npos || operation.ends_with("broadcast") ||
         operation.ends_with("all_gather_base");
}

bool find_mismatch(const Job& job, std::vector<Problem>& problems) {
  Problem problem =
      problem_of("collective-mismatch", hind::Note::ERROR, Culprit::program, Confidence::likely,
                 "Every rank must make the same collective calls in the same order, with matching tensors. "
                 "Look for a branch or a shape that depends on the rank or on its data.");
  Ranks odd;
  for (const auto& [name, group] : job.groups) {
    std::map<int64_t, std::map<std::string, Ranks>> forms;
    std::set<int64_t> unfinished;
    for (const auto& [rank, progress] : group.progress) {
      for (const auto& [sequence, call] : progress.calls) {
        forms[sequence][call->value + (needs_equal_inputs(call->value) ? " of " + (*call)["input"] : "")]
            .insert(rank);
        if (is_pending(*call)) unfinished.insert(sequence);
      }
    }
    const auto first = std::ranges::find_if(unfinished, [&](int64_t it) { return forms[it].size() > 1; });
    if (first == unfinished.end()) continue;
    const auto& kinds = forms[*first];
    const auto usual = std::ranges::max_element(kinds, {}, [](const auto& it) { return it.second.size(); });
    for (const auto& [form, ranks] : kinds) {
      if (ranks.size() < usual->second.size()) odd.insert(ranks.begin(), ranks.end());
      note(problem, fmt::format("Number {} of {} is {} on {}.", *first, group.title, form, ranks_text(ranks)),
           cite(*group.progress.at(*ranks.begin()).calls.at(*first)));
    }
  }
  if (problem.evidence.empty()) return false;
  problem.title =
      odd.empty() ? "Ranks called different collectives" : "A collective differs on " + ranks_text(odd);
  problems.push_back(std::move(problem));
  return true;
}

// A collective that some members issued and others did not.
struct Wait {
  const ProcessGroup* group;
  const StateRow* call;
  Ranks waiting;
  Ranks missing;
};

std::vector<Wait> waits_in(const Job& job) {
  std::vector<Wait> waits;
  for (const auto& entry : job.groups) {
    const ProcessGroup& group = entry.second;
    int64_t finished = kMissing;
    int64_t lowest = INT64_MAX;
    for (const auto& [rank, progress] : group.progress) finished = std::max(finished, progress.finished);
    // A member with no entries may have finished them all, in a dump that holds only unfinished ones.
    const auto issued = [&](int64_t rank) {
      return group.progress.contains(rank) ? group.progress.at(rank).issued() : finished;
    };
    // With few of the dumps at hand, an absent one says nothing.
    const auto dumped =
        std::ranges::count_if(group.members, [&](int64_t it) { return job.dumps.contains(it); });
    const bool absence_counts = 2 * dumped >= std::ssize(group.members) && job.dumps.begin()->first >= 0 &&
                                (job.dumps.size() > 1 || job.groups.size() == 1);
    Ranks known;
    std::ranges::copy_if(group.members, std::inserter(known, known.end()),
                         [&](int64_t it) { return absence_counts || job.dumps.contains(it); });
    for (const int64_t rank : known) lowest = std::min(lowest, issued(rank));
    Wait wait{&group, nullptr};
    for (const int64_t rank : known) {
      if (issued(rank) == lowest) {
        wait.missing.insert(rank);
      } else if (const auto progress = group.progress.find(rank); progress != group.progress.end()) {
        const auto call = progress->second.calls.upper_bound(std::max(lowest, progress->second.finished));
        if (call == progress->second.calls.end()) continue;
        wait.waiting.insert(rank);
        if (wait.call == nullptr) wait.call = call->second;
      }
    }
    if (wait.call != nullptr) waits.push_back(std::move(wait));
  }
  std::ranges::stable_sort(waits, std::greater(), [](const Wait& it) { return it.waiting.size(); });
  return waits;
}

// A rank that is missing from one group because it waits in another is a victim.
void find_missing(const Job& job, std::vector<Problem>& problems) {
  const std::vector<Wait> waits = waits_in(job);
  Ranks victims;
  Ranks missing;
  for (const Wait& wait : waits) victims.insert(wait.waiting.begin(), wait.waiting.end());
  for (const Wait& wait : waits)
    std::ranges::set_difference(wait.missing, victims, std::inserter(missing, missing.end()));
  if (waits.empty()) return;
  Problem problem = problem_of(
      "collective-missing-rank", hind::Note::ERROR, Culprit::unknown, Confidence::possible,
      "The waiting ranks are not at fault. Read the missing rank's own log, and the kernel's messages on "
      "its machine, for a crash, a GPU fault or slow work outside the collectives.");
  problem.title = "The job is waiting for missing " + ranks_text(missing);
  if (missing.empty()) {
    problem = problem_of("collective-deadlock", hind::Note::ERROR, Culprit::program, Confidence::likely,
                         "Make every rank use its process groups in the same order.");
    problem.title = "Ranks wait for each other in different groups";
  }
  for (const Wait& wait : waits) {
    if (!missing.empty() &&
        std::ranges::none_of(wait.missing, [&](int64_t it) { return missing.contains(it); }))
      continue;
    const bool any_dump =
        std::ranges::any_of(wait.missing, [&](int64_t it) { return job.dumps.contains(it); });
    note(problem,
         fmt::format("{} was issued by {}, but {} {}.", call_text(*wait.call, *wait.group),
                     ranks_text(wait.waiting), any_dump ? "not by" : "there is no dump from",
                     ranks_text(wait.missing)),
         cite(*wait.call));
  }
  problems.push_back(std::move(problem));
}

// No rank can finish one of these before all have done their part.
bool involves_all(const std::string& operation) {
  return operation.find("all_") != std::string::npos || operation.find("reduce_scatter") != std::string::npos;
}

void find_stopped(const Job& job, std::vector<Problem>& problems) {
  Problem problem = problem_of(
      "collective-rank-stopped", hind::Note::WARNING, Culprit::unknown, Confidence::possible,
      "A CUDA error on a rank stops it from seeing its work finish, so read these ranks' logs first. "
      "A dump that was taken earlier than the others looks the same.");
  Ranks stopped;
  for (const auto& [name, group] : job.groups) {
    const auto ahead =
        std::ranges::max_element(group.progress, {}, [](const auto& it) { return it.second.finished; });
    for (const auto& [rank, progress] : group.progress) {
      const StateRow* call = progress.first_pending;
      if (call == nullptr || progress.finished >= ahead->second.finished || !involves_all(call->value))
        continue;
      if (!stopped.insert(rank).second) continue;
      note(problem,
           fmt::format("On {}, {} is unfinished, while {} finished up to number {}.", ranks_text({rank}),
                       call_text(*call, group), ranks_text({ahead->first}), ahead->second.finished),
           cite(*call));
    }
  }
  if (stopped.empty()) return;
  problem.title = "Collectives that the others finished stayed unfinished on " + ranks_text(stopped);
  problems.push_back(std::move(problem));
}

void report_unfinished(const Job& job, std::vector<Problem>& problems) {
  Ranks world;
  for (const auto& [name, group] : job.groups) world.insert(group.members.begin(), group.members.end());
  const bool all_here = std::ranges::all_of(world, [&](int64_t it) { return job.dumps.contains(it); });
  Problem problem =
      problem_of("collective-unfinished", hind::Note::WARNING, Culprit::unknown, Confidence::possible,
                 all_here ? "If the job had timed out, suspect the network or a stuck GPU: read NCCL's "
                            "warnings and the kernel's messages. "
                            "In a dump of a running job this is normal."
                          : "Give the dumps of all ranks, each with its rank at the end of its name, to find "
                            "the one that is missing.");
  problem.title = fmt::format("Collectives are unfinished in {}, and no rank is seen to be missing",
                              counted(std::ssize(job.waiting), "dump"));
  for (const auto& [rank, call] : job.waiting)
    note(problem,
         fmt::format("On {}: {}.", ranks_text({rank}), call_text(*call, job.groups.at((*call)["group"]))),
         cite(*call));
  problems.push_back(std::move(problem));
}

}  // namespace

void diagnose_collectives(const std::vector<StateRow>& rows, std::vector<Problem>& problems) {
  for (const Job& job : jobs_in(rows)) {
    if (job.waiting.empty() || find_mismatch(job, problems)) continue;
    const size_t before = problems.size();
    find_missing(job, problems);
    find_stopped(job, problems);
    if (problems.size() == before) report_unfinished(job, problems);
  }
}

}  // namespace hindsight
