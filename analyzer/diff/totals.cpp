#include "analyzer/diff/totals.h"

#include <fmt/format.h>

#include <set>

#include "analyzer/diff/profile.h"
#include "analyzer/names.h"
#include "analyzer/timeline/roles.h"
#include "analyzer/totals.h"
#include "formats/cuda_names.h"
#include "formats/privacy.h"

namespace hindsight::diff {
namespace {

using Parts = std::set<Part>;

// One row for each name, over all GPUs and call sites.
class Rows {
 public:
  void add(Part part, std::string name, const Geometry& geometry, const Distribution& durations) {
    Distribution& all = rows_[{part, std::move(name), geometry}];
    all = joined(all, durations);
  }

  // A summary does not know the kinds of memory that a copy went between.
  void add(const Recording& recording, const Parts& parts, bool with_geometry) {
    for (const Gpu& gpu : recording.gpus) {
      for (const Stratum& it : gpu.strata) {
        if (!parts.contains(table_of_part(it.part))) continue;
        std::string name = recording.texts[it.name];
        if (it.part == Part::copy) name = copy_name({.direction = transfer_named(name).direction});
        if (it.part == Part::memset) name = memset_name({});
        const Tally& tally = it.whole;
        add(it.part, std::move(name), with_geometry && is_kernel(it.part) ? it.geometry : Geometry(),
            {.count = tally.count,
             .total = tally.total,
             .squared_deviations = 1.0 * tally.deviation * tally.deviation * (tally.count - 1)});
      }
    }
  }

  // Its GPUs keep only the state of the first.
  void replace_work_of(Recording& recording) const {
    Gpu gpu{.has_work = true};
    if (!recording.gpus.empty()) gpu.state = recording.gpus.front().state;
    if (recording.gpus.size() == 1) gpu.uuid = recording.gpus.front().uuid;
    recording.texts = {""};
    for (const auto& [key, all] : rows_) {
      const auto& [part, name, geometry] = key;
      if (name != recording.texts.back()) recording.texts.push_back(name);
      const double deviation = all.count > 1 ? std::sqrt(all.squared_deviations / (all.count - 1)) : 0;
      const int64_t exposed = is_kernel(part) ? all.total : 0;
      gpu.strata.push_back(
          {.part = part,
           .name = static_cast<uint32_t>(recording.texts.size() - 1),
           .geometry = geometry,
           .whole = {all.count, all.total, std::llround(std::min(deviation, 1e18)), exposed}});
      gpu.whole_time = saturating_sum(gpu.whole_time, exposed);
    }
    recording.gpus = {std::move(gpu)};
    recording.settings["timeline"] = "none";
  }

 private:
  std::map<std::tuple<Part, std::string, Geometry>, Distribution> rows_;
};

// With no deviation given, the largest that the minimum and maximum allow (Bhatia and Davis).
Distribution durations_of(const Total& total) {
  Distribution durations = distribution_of(total);
  if (!std::isnan(durations.squared_deviations)) return durations;
  const double mean = durations.mean();
  const bool bounded = total.min != kMissing && total.max != kMissing;
  durations.squared_deviations =
      total.count * (bounded ? std::max((total.max - mean) * (mean - total.min), 0.0) : mean * mean);
  return durations;
}

Part part_of(Kind kind, const std::string& name) {
  const Role role = role_of(kind, name);
  if (kind == hind::KERNEL) return role == Role::communication ? Part::communication : Part::kernel;
  if (kind == hind::COPY || kind == hind::MEMSET) return kind == hind::COPY ? Part::copy : Part::memset;
  if (kind == hind::RANGE || kind == hind::SPAN) return Part::range;
  return role == Role::wait || role == Role::blocking_copy ? Part::wait : Part::call;
}

template <class Visit>
void for_each_stratum(const Recording& recording, Visit visit) {
  for (const Gpu& gpu : recording.gpus) std::ranges::for_each(gpu.strata, visit);
}

Parts parts_of(const Recording& recording) {
  Parts parts;
  for_each_stratum(recording, [&](const Stratum& it) { parts.insert(table_of_part(it.part)); });
  return parts;
}

// The number of launches, and their time.
std::pair<int64_t, int64_t> kernel_sums(const Recording& recording) {
  std::pair<int64_t, int64_t> sums;
  for_each_stratum(recording, [&](const Stratum& it) {
    if (is_kernel(it.part))
      sums = {saturating_sum(sums.first, it.whole.count), saturating_sum(sums.second, it.whole.total)};
  });
  return sums;
}

// `nsys stats` writes a file for each report, so one run can be there as a trace and as several summaries.
std::vector<Recording> runs_among(std::span<const Recording> side, std::vector<std::string>& notes) {
  std::map<std::pair<int64_t, int64_t>, const Recording*> first_with_sums;
  for (const Recording& it : side) {
    if (!is_only_totals(it) && !it.replayed()) first_with_sums.emplace(kernel_sums(it), &it);
  }
  const bool any_kernels =
      std::ranges::any_of(side, [](const Recording& it) { return kernel_sums(it).first > 0; });
  std::vector<Recording> runs;
  std::vector<size_t> summaries;
  std::map<Part, std::vector<const Recording*>> companions;
  for (const Recording& it : side) {
    const auto sums = kernel_sums(it);
    const Parts parts = parts_of(it);
    if (!is_only_totals(it) || !any_kernels || parts.empty() || !it.faults.empty()) {
      runs.push_back(it);
    } else if (sums.first == 0) {
      companions[*parts.begin()].push_back(&it);
    } else if (const auto [first, is_new] = first_with_sums.emplace(sums, &it); !is_new) {
      notes.push_back(fmt::format("A run counts once: {} sums up the same launches as {}.", it.file,
                                  first->second->file));
    } else {
      summaries.push_back(runs.size());
      runs.push_back(it);
    }
  }
  for (const auto& [part, files] : companions) {
    if (files.size() != summaries.size()) {
      notes.push_back(fmt::format("Left out, as it has no kernels and no kernel summary to go with: {}.",
                                  files.front()->file));
      continue;
    }
    for (size_t at = 0; at < files.size(); ++at) {
      Recording& run = runs[summaries[at]];
      const Parts own = parts_of(run);
      if (own.contains(part)) continue;
      Rows rows;
      rows.add(run, own, true);
      rows.add(*files[at], parts_of(*files[at]), true);
      rows.replace_work_of(run);
    }
  }
  return runs;
}

}  // namespace

void fill_with_totals(const std::vector<Total>& totals, Recording& recording) {
  Rows rows;
  std::string content;
  for (const Total& total : totals) {
    if (total.time == kMissing) continue;
    append_total(content, total);
    std::string name = total.kind == hind::KERNEL ? demangled(total.name) : total.name;
    const Part part = part_of(total.kind, name);
    rows.add(part, part == Part::range ? mask_secrets(family_of(name)) : name, {total.grid, total.block},
             durations_of(total));
  }
  // Sizes alone leave nothing to compare, and are no run.
  if (content.empty() && !totals.empty()) return;
  rows.replace_work_of(recording);
  recording.fingerprint = fmt::format("{:016x}", hash_bytes(content));
}

ReducedSides reduced_to_totals(const Both<std::span<const Recording>>& sides) {
  ReducedSides reduced;
  for (const int side : {0, 1}) reduced.recordings[side] = runs_among(sides[side], reduced.notes);

  // What only a trace could show would otherwise pass for added or removed.
  Parts shared{Part::copy, Part::memset, Part::call, Part::range};
  std::vector<Recording*> timed;
  bool any_totals = false;
  bool with_geometry = true;
  for (std::vector<Recording>& side : reduced.recordings) {
    for (Recording& it : side) {
      if (it.replayed() || it.gpus.empty()) continue;
      timed.push_back(&it);
      any_totals = any_totals || is_only_totals(it);
      const Parts parts = parts_of(it);
      std::erase_if(shared, [&](Part part) { return !parts.contains(part); });
      for_each_stratum(it, [&](const Stratum& stratum) {
        with_geometry &= !is_kernel(stratum.part) || stratum.geometry.known();
      });
    }
  }
  if (!any_totals) return reduced;
  shared.insert({Part::kernel, Part::graph});
  for (Recording* it : timed) {
    Rows rows;
    rows.add(*it, shared, with_geometry);
    rows.replace_work_of(*it);
    it->settings.erase("content");
  }
  reduced.notes.emplace_back(
      "A summary has only totals by name, so the sum of all kernels' time is compared, with warm-up. Steps, "
      "idle time "
      "and overlap are not known, and the run as a whole may have changed otherwise.");
  return reduced;
}

}  // namespace hindsight::diff
