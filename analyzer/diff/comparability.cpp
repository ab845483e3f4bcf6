#include "analyzer/diff/comparability.h"

#include <fmt/format.h>

#include <set>

#include "analyzer/analysis.h"
#include "analyzer/diff/early_stops.h"
#include "analyzer/diff/logged_state.h"
#include "analyzer/units.h"
#include "formats/machine_text.h"

namespace hindsight::diff {
namespace {

template <class Test>
bool has_stratum(const Side& side, Test test) {
  return side.find([&](const Recording& recording) {
    return std::ranges::any_of(recording.gpus, [&](const Gpu& gpu) {
      return std::ranges::any_of(gpu.strata,
                                 [&](const Stratum& it) { return test(it.part, recording.texts[it.name]); });
    });
  }) != nullptr;
}

void add_faults(const Side& side, Reasons& reasons) {
  const auto add = [&](const std::string& fault) {
    reasons.push_back("The " + side.label + " side " + fault);
  };
  if (const Recording* faulty = side.find([](const Recording& it) { return !it.faults.empty(); })) {
    for (const std::string& fault : faulty->faults)
      add("has a run that " + fault + " See " + faulty->file + ".");
  }
  const auto empty =
      std::ranges::find_if(side.runs, [](const Run& it) { return it.time(Measure::whole_run) == 0; });
  if (side.runs.empty()) return add("has no timed activity.");
  if (empty != side.runs.end())
    return add("has no timed activity in " + empty->recordings.front()->file + ".");
  const auto gpus = [](const Run& it) { return it.gpus(Measure::whole_run).size(); };
  const auto [smallest, largest] = std::ranges::minmax_element(side.runs, {}, gpus);
  if (gpus(*smallest) < gpus(*largest)) {
    add(fmt::format("lacks ranks: the run with {} has {}, and another has {}.",
                    smallest->recordings.front()->file, counted(gpus(*smallest), "GPU"), gpus(*largest)));
  }
}

bool lacks_ending(const Side& side) {
  return side.find([](const Recording& it) { return !it.ending_known; }) != nullptr;
}

// Such as "before" or "before and after".
template <class Test>
std::string sides_where(const Both<Side>& sides, Test test) {
  std::vector<std::string> labels;
  for (const Side& side : sides) {
    if (test(side)) labels.push_back(side.label);
  }
  return fmt::format("{}", fmt::join(labels, " and "));
}

// A trace that does not say how its program ended may have stopped part of the way.
std::string stopped_early(const Both<Side>& sides, const Both<const Profile*>& profiles) {
  const int shorter = profiles[0]->sequence.size() < profiles[1]->sequence.size() ? 0 : 1;
  // The sequence is then that of one step.
  if (sides[shorter].find(
          [](const Recording& it) { return std::ranges::any_of(it.gpus, &Gpu::steady_steps); }) != nullptr)
    return "";
  const Profile& part = *profiles[shorter];
  const Profile& whole = *profiles[1 - shorter];
  Both<double> time{};
  for (size_t at = 0; at < whole.sequence.size(); ++at) {
    const Site& site = whole.sites[whole.sequence[at]];
    if (at < part.sequence.size() && part.sites[part.sequence[at]].name != site.name) return "";
    time[at < part.sequence.size() ? 0 : 1] += site.amount.mean();
  }
  if (time[1] <= kLeastEffect * (time[0] + time[1]) || !lacks_ending(sides[shorter])) return "";
  return fmt::format("The {} side stops after the first {} of the other's {}, and does not say how it ended.",
                     sides[shorter].label, count_text(part.sequence.size()),
                     counted(whole.sequence.size(), "kernel"));
}

// A run that skipped work, or did more, among others of its side that agree.
std::string uneven_runs(const Side& side, Measure measure) {
  const std::optional<OddRun> odd = find_odd_run(side, 0.2, [&](const Run& run) {
    double launches = 0;
    for (const Run::Timed& it : run.gpus(measure)) launches += it.sum(Part::kernel, measure, &Tally::count);
    return launches;
  });
  if (!odd) return "";
  return fmt::format("The {} side has a run that did other work: {} kernels{}, where {} are usual. See {}.",
                     side.label, count_text(odd->value), measure == Measure::step ? " a step" : "",
                     count_text(odd->usual), odd->run->recordings.front()->file);
}

// A library retunes a few kernels. Another batch size or problem size moves the grids of most.
std::string resized_problem(const std::vector<Change>& changes, double gpus) {
  const auto blocks = [](const Geometry& it) { return 1.0 * it.grid[0] * it.grid[1] * it.grid[2]; };
  double time = 0;
  double grown = 0;  // The time of what grew, less that of what shrank. The same for the rows.
  double rows = 0;
  double grown_rows = 0;
  for (const Change& change : changes) {
    if (change.part != Part::kernel || !change.matched() || change.is_other_kernel()) continue;
    const double weight = change.amounts[0].total + change.amounts[1].total;
    double row_grown = 0;
    for (const Term& term : change.terms) {
      if (!term.matched() || term.same_geometry) continue;
      // Shapes that vary from step to step differ between the sides by chance.
      if (std::min(term.heaviest[0]->amount.count, term.heaviest[1]->amount.count) < 0.9 * gpus) continue;
      const Geometry& before = term.heaviest[0]->geometry;
      const Geometry& after = term.heaviest[1]->geometry;
      if (before.block != after.block || blocks(before) <= 0 || blocks(after) <= 0) continue;
      const double growth = std::log(blocks(after) / blocks(before));
      if (std::abs(growth) > std::log(1.1))
        row_grown += std::copysign(term.amounts[0].total + term.amounts[1].total, growth);
    }
    time += weight;
    grown += row_grown;
    ++rows;
    if (2 * std::abs(row_grown) > weight) grown_rows += std::copysign(1, row_grown);
  }
  if (std::abs(grown_rows) < 3 || 2 * std::abs(grown_rows) <= rows || 2 * std::abs(grown) <= time) return "";
  return fmt::format(
      "The sides were given different amounts of work: most kernels have {} grids after, as with another "
      "batch size.",
      grown > 0 ? "larger" : "smaller");
}

// One run that compiled what the others found in the cache.
std::string first_run_bias(const Side& side, Measure measure) {
  if (side.runs.size() < 3) return "";
  std::vector<std::pair<double, const Run*>> loading;
  for (const Run& run : side.runs) {
    double time = 0;
    const std::vector<Run::Timed> gpus = run.gpus(Measure::whole_run);
    for (const Run::Timed& it : gpus) {
      for (const Stratum& stratum : it.gpu->strata)
        time += stratum.part == Part::loading ? 1.0 * stratum.whole.exposed / gpus.size() : 0;
    }
    loading.emplace_back(time, &run);
  }
  std::ranges::sort(loading);
  const auto [most, run] = loading.back();
  const double usual = loading[loading.size() / 2].first;
  if (most < 100e6 || most < 5 * usual) return "";
  return fmt::format(
      "{} spent {} compiling and loading, where {} is usual, as the first run after a driver upgrade does. "
      "{}",
      run->recordings.front()->file, duration_text(most), duration_text(usual),
      measure == Measure::step ? "Only steady steps are compared." : "Leave that run out.");
}

}  // namespace

bool has_dead_run(const Both<Side>& sides, int side) {
  Reasons reasons;
  add_faults(sides[side], reasons);
  return !reasons.empty() || !early_stops(sides)[side].empty();
}

Reasons obstacles(const Both<Side>& sides, const std::vector<SettingChange>& settings) {
  Reasons reasons;
  for (const Side& side : sides) add_faults(side, reasons);
  if (reasons.empty())
    std::ranges::remove_copy(early_stops(sides), std::back_inserter(reasons), std::string());
  for (const SettingChange& setting : settings) {
    if (!setting.before || !setting.after) continue;
    if (setting.key == "gpu")
      reasons.push_back(fmt::format("The GPUs differ: {} against {}.", *setting.before, *setting.after));
    if (setting.key == "world_size")
      reasons.push_back(fmt::format("The jobs have {} and {} ranks.", *setting.before, *setting.after));
  }
  const auto only_one = [&](auto test) {
    return test(sides[0]) != test(sides[1]) ? sides_where(sides, test) : "";
  };
  const std::string replayed = only_one([](const Side& side) {
    return side.find([](const Recording& it) { return it.replayed(); }) != nullptr;
  });
  if (!replayed.empty()) {
    reasons.push_back(
        "The " + replayed +
        " side's kernels were timed under replay, and such times are never compared with traced ones.");
  }
  if (!reasons.empty()) return reasons;

  const auto has_part = [](Part wanted) {
    return [wanted](const Side& side) {
      return has_stratum(side, [&](Part part, const std::string&) { return table_of_part(part) == wanted; });
    };
  };
  const auto launches_graphs = [](const Side& side) {
    return has_stratum(side, [](Part part, const std::string& name) {
      return part == Part::call && name.find("GraphLaunch") != std::string::npos;
    });
  };
  const auto gpus = [&](int side) { return sides[side].runs.front().gpus(Measure::whole_run).size(); };
  if (const std::string side = only_one(has_part(Part::graph));
      !side.empty() && launches_graphs(sides[0]) && launches_graphs(sides[1])) {
    reasons.push_back("Only the " + side +
                      " side timed its graphs as a whole. Record both sides with the same options.");
  } else if (const std::string with_kernels = only_one(has_part(Part::kernel)); !with_kernels.empty()) {
    reasons.push_back("Only the " + with_kernels + " side has kernels.");
  } else if (gpus(0) != gpus(1)) {
    reasons.push_back(
        fmt::format("The runs used different numbers of GPUs: {} against {}.", gpus(0), gpus(1)));
  }
  return reasons;
}

bool steps_are_marked_alike(const Both<Side>& sides) {
  std::set<std::string> names;
  for (const Side& side : sides) {
    for (const Run& run : side.runs) {
      for (const Run::Timed& it : run.gpus(Measure::step)) names.insert(it.gpu->step_name);
    }
  }
  return names.size() == 1 && !names.contains("");
}

std::string unequal_work(const Both<Side>& sides, Measure measure, const Both<const Profile*>& profiles,
                         const std::vector<Change>& changes, double noise_floor) {
  for (std::string reason : {uneven_runs(sides[0], measure), uneven_runs(sides[1], measure),
                             resized_problem(changes, profiles[0]->gpus)}) {
    if (!reason.empty()) return reason;
  }
  const bool by_kernels = std::ranges::any_of(changes, [](const Change& it) { return is_kernel(it.part); });
  double time = 0;
  double delta = 0;
  double effect = 0;
  size_t rows = 0;
  Both<double> recounted{};  // The time of what runs less often, and more often.
  for (const Change& change : changes) {
    if (by_kernels ? !is_kernel(change.part) : change.part != Part::range) continue;
    const auto& [before, after] = change.amounts;
    time += (before.total + after.total) / 2;
    delta += change.delta();
    if (!change.matched()) continue;
    ++rows;
    effect += (after.count - before.count) * (before.mean() + after.mean()) / 2;
    if (change.count_changed)
      recounted[after.count > before.count ? 1 : 0] += (before.total + after.total) / 2;
  }
  const bool per_step = measure == Measure::step;
  const double share = time > 0 ? std::max(recounted[0], recounted[1]) / time : 0;
  // Even a little less work must not pass for speed, or make up for a slowdown.
  const bool sways = std::abs(effect) > noise_floor * time ||
                     (std::abs(effect) > kLeastEffect * time && 2 * std::abs(effect) > std::abs(delta));
  // More launches in a step are a finding, unless nearly everything runs more often.
  const bool unequal = !per_step                       ? sways
                       : steps_are_marked_alike(sides) ? share > 0.9 && rows >= 3
                                                       : share > 0.5;
  if (!unequal) return per_step ? "" : stopped_early(sides, profiles);
  return fmt::format("The {} did different amounts of work: the same {} ran {} often, by {} of their time.",
                     per_step ? "steps" : "runs", by_kernels ? "kernels" : "ranges",
                     effect > 0 ? "more" : "less", percent_text(std::abs(effect) / time));
}

Reasons caveats(const Both<Side>& sides, Measure measure) {
  Reasons reasons;
  std::set<std::string> tools;
  std::vector<std::string> unknown;
  const auto is_unknown = [&](const char* what, auto test) {
    if (const std::string where = sides_where(sides, test); !where.empty())
      unknown.push_back(
          fmt::format("{}{}", what, where.find(' ') == std::string::npos ? " (" + where + ")" : ""));
  };
  const auto has = [](bool Recording::*flag) {
    return [flag](const Side& side) {
      return side.find([&](const Recording& it) { return it.*flag; }) != nullptr;
    };
  };
  const auto lacks = [](const char* key) {
    return [key](const Side& side) {
      return side.find([&](const Recording& it) {
        return !it.settings.contains(key) && std::ranges::any_of(it.gpus, &Gpu::has_work);
      }) != nullptr;
    };
  };
  for (const Side& side : sides) {
    std::map<std::string, std::string> settings = side.settings();
    if (settings["driver_version"].find(kValueSeparator) != std::string::npos)
      reasons.push_back("The " + side.label + " side mixes drivers.");
    if (const std::string& tool = settings["recorder"]; !tool.empty())
      tools.emplace(machine::trimmed(std::string_view(tool).substr(0, tool.find_first_of("0123456789"))));
    if (std::string bias = first_run_bias(side, measure); !bias.empty()) reasons.push_back(std::move(bias));
    if (const Recording* logged =
            side.find([](const Recording& it) { return !logged_state_caveat(it).empty(); });
        logged != nullptr && std::ranges::count(reasons, logged_state_caveat(*logged)) == 0)
      reasons.push_back(logged_state_caveat(*logged));
    if (const Recording* copied = side.find([](const Recording& it) { return !it.copies.empty(); })) {
      reasons.push_back(fmt::format("A recording counts once, however many files hold it: {} repeats {}.",
                                    copied->copies.front(), copied->file));
    }
  }
  if (std::string note = shorter_side(sides); !note.empty()) reasons.push_back(std::move(note));
  if (tools.size() > 1)
    reasons.emplace_back("The sides were recorded by different tools, whose own cost differs.");
  if (const std::string where = sides_where(sides, has(&Recording::partial));
      !where.empty() && measure != Measure::step)
    reasons.push_back("Only a part of the run was recorded " + where + ".");
  is_unknown("how the runs ended", lacks_ending);
  is_unknown("the GPU's model", lacks("gpu"));
  is_unknown("the driver's version", lacks("driver_version"));
  if (!unknown.empty()) reasons.push_back(fmt::format("Not recorded: {}.", fmt::join(unknown, ", ")));
  if (const std::string where = sides_where(sides, has(&Recording::simulated)); !where.empty())
    reasons.push_back("The data " + where + " is simulated.");
  return reasons;
}

}  // namespace hindsight::diff
