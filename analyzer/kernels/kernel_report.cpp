#include "analyzer/kernels/kernel_report.h"

#include <fmt/format.h>

#include <set>

#include "analyzer/kernels/kernel_presence.h"
#include "analyzer/kernels/kernel_sections.h"
#include "analyzer/kernels/kernel_time.h"
#include "analyzer/names.h"
#include "analyzer/summary.h"
#include "analyzer/units.h"
#include "formats/error.h"

namespace hindsight {
namespace {

using enum Importance;

constexpr size_t kRowsOnScreen = 15;
constexpr double kLeastShareShown = 1e-3;

// "copy" means the kernel of that name, if there is one, and not also "copy_tiled".
void prefer_exact_names(std::vector<KernelProfile>& profiles, const std::string& pattern) {
  const auto is_exact = [&](const KernelProfile& it) {
    return it.name == pattern || identifier_of(it.name) == pattern;
  };
  if (std::ranges::any_of(profiles, is_exact)) std::erase_if(profiles, std::not_fn(is_exact));
}

KernelRow row_of(const Explanation& kernel, std::vector<std::string> findings) {
  return {&kernel.profile,
          kernel.launches(),
          kernel.mean_ns,
          kernel.roofline ? kernel.roofline->operations : kUnmeasured,
          kernel.occupancy ? kernel.occupancy->fraction() : kUnmeasured,
          kernel.readings[Quantity::achieved_occupancy] / 100,
          kernel.waves ? kernel.waves->count : kUnmeasured,
          kernel.occupancy ? limit_text(*kernel.occupancy) : "",
          kernel.bound,
          kernel.compute.is_proxy || kernel.memory.is_proxy,
          std::move(findings)};
}

Table overview_table(const KernelReport& report) {
  using Row = const KernelRow&;
  const auto launch = [](int64_t Launch::*member) {
    return [=](Row it) { return count_cell(it.profile->launch.*member); };
  };
  const auto total = [](Row it) { return it.profile->timed_launches > 0 ? it.profile->total_ns : kMissing; };
  const bool any_bound = std::ranges::any_of(report.rows, [](Row it) { return it.bound != Bound::unknown; });
  const bool several_gpus = std::ranges::any_of(
      report.profiles, [&](const KernelProfile& it) { return it.device != report.profiles.front().device; });
  Table table = table_of<KernelRow>(
      "kernels",
      report.replayed ? "Kernels by launch configuration, timed under replay"
                      : "Kernels by launch configuration",
      report.rows,
      {{{"row", "Row", Unit::identifier, report.chosen ? essential : data_only},
        [&](Row it) { return int64_t{&it - report.rows.data() + 1}; }},
       {{"share", "Share", Unit::fraction},
        [&, total](Row it) {
          return total(it) == kMissing ? Cell() : number_cell(total(it) / report.all_kernels_ns);
        }},
       {{"total_ns", "Total", Unit::nanoseconds, data_only}, [=](Row it) { return count_cell(total(it)); }},
       {{"count", "Count", Unit::count, medium}, [](Row it) { return it.launches; }},
       {{"mean_ns", "Mean", Unit::nanoseconds, high}, [](Row it) { return number_cell(it.mean_ns); }},
       {{"bound", "Bound", Unit::text, data_only},
        [](Row it) { return text_or_unknown(std::string(bound_name(it.bound))); }},
       {{"rests_on_proxies", "", Unit::text, data_only},
        [](Row it) { return it.bound == Bound::unknown ? Cell() : Cell(it.rests_on_proxies); }},
       {{"", "Bound", Unit::text, any_bound ? essential : data_only},
        [](Row it) {
          if (it.bound == Bound::unknown) return Cell();
          return Cell(fmt::format("{}{}", it.bound == Bound::both ? "both" : bound_name(it.bound),
                                  it.rests_on_proxies ? "?" : ""));
        }},
       {{"occupancy", "Occupancy", Unit::fraction}, [](Row it) { return number_cell(it.occupancy); }},
       {{"achieved_occupancy", "Achieved", Unit::fraction, medium},
        [](Row it) { return number_cell(it.achieved_occupancy); }},
       {{"limited_by", "Limited by", Unit::text, medium},
        [](Row it) { return text_or_unknown(it.limited_by); }},
       {{"waves", "Waves", Unit::count, data_only}, [](Row it) { return number_cell(it.waves); }},
       {{"", "Waves", Unit::count, high},
        [](Row it) { return measured(it.waves) ? Cell(wave_count_text(it.waves)) : Cell(); }},
       {{"flop", "FLOP", Unit::count, report.all_kernels_ns > 0 ? data_only : high},
        [](Row it) { return number_cell(it.operations); }},
       {{"grid", "Grid", Unit::text, report.chosen ? high : low},
        [](Row it) {
          const Launch& shape = it.profile->launch;
          return text_or_unknown(dimensions_text({shape.grid_x, shape.grid_y, shape.grid_z}));
        }},
       {{"block", "Block", Unit::text, low},
        [](Row it) {
          const Launch& shape = it.profile->launch;
          return text_or_unknown(dimensions_text({shape.block_x, shape.block_y, shape.block_z}));
        }},
       {{"registers", "Regs", Unit::count, low}, launch(&Launch::registers)},
       {{"shared_bytes", "Shared", Unit::bytes, low}, launch(&Launch::shared_bytes)},
       {{"gpu", "GPU", Unit::text, several_gpus ? high : data_only},
        [](Row it) { return text_or_unknown(it.profile->device->name()); }},
       {{"findings", "", Unit::text, data_only}, [](Row it) { return it.findings; }},
       {{"name", "Name", Unit::symbol}, [](Row it) { return it.profile->name; }}});
  table.limit_to(kRowsOnScreen);
  table.if_empty = "none: the input has no kernels";
  if (report.chosen) table.title = "All that match; --row N explains another";
  table.data_only = report.chosen && report.rows.size() == 1;
  return table;
}

// People see each rule once, with the kernel that has the most to gain.
void put_notable_findings_first(KernelReport& report) {
  std::set<const KernelRule*> seen;
  std::vector<KernelFinding> notable;
  std::vector<KernelFinding> others;
  for (KernelFinding& finding : report.findings) {
    const bool matters = report.chosen || finding.gain_ns >= kLeastShareShown * report.all_kernels_ns;
    (matters && seen.insert(finding.rule).second ? notable : others).push_back(std::move(finding));
  }
  report.notable_findings = notable.size();
  report.findings = std::move(notable);
  std::ranges::move(others, std::back_inserter(report.findings));
}

std::string others_text(const KernelReport& report, const KernelFinding& finding) {
  int64_t count = 0;
  double gain_ns = 0;
  for (const KernelFinding& other : report.findings) {
    if (other.rule != finding.rule || &other == &finding) continue;
    ++count;
    gain_ns += other.gain_ns;
  }
  if (count == 0) return "";
  return fmt::format("The same goes for {}{}.", counted(count, "other kernel"),
                     gain_ns > 0 ? ", with " + duration_text(gain_ns) + " more to gain" : "");
}

std::vector<std::string> evidence_of(const KernelReport& report, const KernelFinding& finding) {
  std::vector<std::string> lines = finding.flaw.evidence;
  const Launch& launch = finding.worst->launch;
  if (finding.configurations > 1) {
    lines.push_back(fmt::format("This is the worst of {} such launch configurations: grid {}.",
                                finding.configurations,
                                dimensions_text({launch.grid_x, launch.grid_y, launch.grid_z})));
  }
  lines.push_back(fmt::format("Estimated gain: up to {:.0f}% of its time{}.", 100 * finding.flaw.gain,
                              finding.gain_ns > 0 ? ", " + duration_text(finding.gain_ns) + " in all" : ""));
  if (std::ranges::any_of(std::span(report.findings).first(report.notable_findings),
                          [&](const KernelFinding& it) { return &it == &finding; })) {
    if (std::string others = others_text(report, finding); !others.empty())
      lines.push_back(std::move(others));
  }
  return lines;
}

Table kernel_findings_table(const KernelReport& report, const std::vector<KernelFinding>& findings) {
  using Row = const KernelFinding&;
  Table table = table_of<KernelFinding>(
      "findings", "Findings", findings,
      {{{"id", "Id"}, [](Row it) { return std::string(it.rule->id); }},
       {{"severity", "", Unit::text, data_only},
        [](Row it) { return std::string(it.severity() == hind::Note::INFO ? "info" : "warning"); }},
       {{"kernel", "", Unit::symbol, data_only}, [](Row it) { return it.worst->name; }},
       {{"title", "Finding"}, [](Row it) { return it.title(); }},
       {{"evidence", "Evidence"}, [&](Row it) { return evidence_of(report, it); }},
       {{"advice", "Advice"}, [](Row it) { return it.flaw.advice; }},
       {{"estimated_gain", "", Unit::fraction, data_only}, [](Row it) { return it.flaw.gain; }},
       {{"stake_ns", "", Unit::nanoseconds, data_only},
        [](Row it) { return it.gain_ns > 0 ? Cell(std::round(it.gain_ns)) : Cell(); }}});
  table.prose = true;
  if (!report.rows.empty())
    table.if_empty = report.unchecked.empty() ? "none" : "none, as far as this input can tell";
  return table;
}

Table all_findings_table(const KernelReport& report) {
  Table table = kernel_findings_table(report, report.findings);
  table.notable_rows = report.notable_findings;
  table.other_rows = report.notable_findings > 0 ? "with less to gain" : "too small to matter";
  return table;
}

Table unchecked_table(const KernelReport& report) {
  using Row = const KernelRule* const&;
  Table table = table_of<const KernelRule*>(
      "unchecked", "", report.unchecked,
      {{{"id"}, [](Row it) { return std::string(it->id); }},
       {{"counter_set"}, [](Row it) {
          return it->needs == Quantity::none ? Cell() : Cell(std::string(set_with(it->needs)));
        }}});
  table.data_only = true;
  return table;
}

Record notes_record(const KernelReport& report) {
  std::map<std::string_view, std::vector<std::string_view>> rules_by_set;
  std::vector<std::string> notes;
  const std::vector<KernelFinding>& found = report.chosen ? report.chosen_findings : report.findings;
  for (const KernelRule* rule : report.unchecked) {
    const std::string_view set = rule->needs == Quantity::none ? "" : set_with(rule->needs);
    if (set.empty() || std::ranges::count(found, rule, &KernelFinding::rule) == 0) {
      rules_by_set[set].push_back(rule->id);
    } else {
      notes.push_back(fmt::format(
          "{} was found without the counters that confirm it, which are in the set `{}`.", rule->id, set));
    }
  }
  for (const auto& [set, ids] : rules_by_set) {
    notes.push_back(fmt::format("Not checked in full: {}. {}", fmt::join(ids, ", "),
                                set.empty()
                                    ? "The input lacks a known NVIDIA GPU or the launch configuration."
                                    : fmt::format("Use `hindsight record --counters {}`.", set)));
  }
  if (report.other_vendor) notes = {"Occupancy, counters and the rules cover only NVIDIA's GPUs."};
  if (!report.chosen && report.library_ns > 0.1 * report.all_kernels_ns && !report.other_vendor) {
    notes.push_back(fmt::format(
        "Libraries' kernels take {} of the time. They get only advice that needs no change to their code.",
        percent_text(report.library_ns / report.all_kernels_ns)));
  }
  if (!report.chosen && !report.rows.empty()) {
    if (std::ranges::any_of(report.rows, [](const KernelRow& it) {
          return it.bound != Bound::unknown && it.rests_on_proxies;
        }))
      notes.emplace_back("A bound with ? rests on proxies; `--counters full` settles it.");
    notes.push_back(fmt::format("`hindsight kernel INPUT {}` explains one kernel in words.",
                                identifier_of(report.profiles.front().name)));
  }
  return {"", "Notes", {{{"notes", ""}, notes.empty() ? Cell() : Cell(notes)}}};
}

}  // namespace

KernelReport make_kernel_report(const Reader& read, const std::string& pattern, size_t row) {
  ProfileOptions options{.most_values = 0};
  if (!pattern.empty()) options.filter.name = name_pattern(pattern);
  ProfileSink sink(options);
  KernelTimeSink times;
  OriginSink origin_sink(OriginSink::Depth::facts_only);
  KernelPresenceSink presence;
  const std::vector<Origin> origins = read(origin_sink, {&sink, &times, &presence});
  KernelReport report{.profiles = sink.finish(origins), .all_kernels_ns = times.total_ns()};
  for (const Origin& origin : origins) {
    report.replayed |= origin.setting("kernel_timing") == "replayed";
    hind::Device named;
    named.set_name(origin.setting("gpu"));
    report.other_vendor |=
        is_other_vendor(named) || std::ranges::any_of(origin.facts.device(), is_other_vendor);
  }
  const double overlap = times.overlap();

  if (!pattern.empty()) {
    if (presence.has_none())
      throw Error("the input has no kernels, so none can match '" + pattern +
                  "'. `hindsight info` shows what it holds.");
    prefer_exact_names(report.profiles, pattern);
    if (report.profiles.empty())
      throw Error("no kernel's name matches '" + pattern + "'. Leave the name out to list the kernels.");
    if (row < 1 || row > report.profiles.size())
      throw Error(fmt::format("--row must be from 1 to {}, the number of launch configurations that match.",
                              report.profiles.size()));
    report.chosen = std::make_unique<Explanation>(report.profiles[row - 1], overlap);
    KernelFindings own;
    own.add(*report.chosen);
    report.chosen_findings = own.finish();
  }

  KernelFindings findings;
  std::set<const KernelRule*> checked;
  report.rows.reserve(report.profiles.size());
  for (const KernelProfile& profile : report.profiles) {
    const Explanation kernel(profile, overlap);
    report.rows.push_back(row_of(kernel, findings.add(kernel)));
    if (!kernel.hints.library.empty()) report.library_ns += 1.0 * profile.total_ns;
    if (report.chosen && &profile != &report.chosen->profile) continue;
    for (const KernelRule& rule : kernel_rules()) {
      if (rule.can_check(kernel)) checked.insert(&rule);
    }
  }
  report.findings = findings.finish();
  put_notable_findings_first(report);
  for (const KernelRule& rule : kernel_rules()) {
    if (!report.rows.empty() && !checked.contains(&rule)) report.unchecked.push_back(&rule);
  }
  return report;
}

Document kernel_document(const KernelReport& report) {
  if (!report.chosen)
    return {overview_table(report), all_findings_table(report), unchecked_table(report),
            notes_record(report)};
  Document document = kernel_sections(*report.chosen);
  Table all = all_findings_table(report);
  Record notes = notes_record(report);
  if (report.rows.size() == 1) {
    document.insert(document.end(), {all, unchecked_table(report), notes, overview_table(report)});
    return document;
  }
  // All that is about the chosen configuration comes before anything about the others.
  const auto row = std::ranges::find(report.rows, &report.chosen->profile, &KernelRow::profile);
  const std::string subject =
      fmt::format("{} (row {})", function_name(report.chosen->profile.name), row - report.rows.begin() + 1);
  Table own = kernel_findings_table(report, report.chosen_findings);
  own.key.clear();
  own.title = "Findings for " + subject;
  notes.title = "Notes on " + subject;
  all.title = "Findings for all that match";
  document.insert(document.end(), {own, unchecked_table(report), notes, overview_table(report), all});
  return document;
}

}  // namespace hindsight
