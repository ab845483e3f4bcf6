#include "analyzer/diff/attribution.h"

namespace hindsight::diff {
namespace {

// The time that a term adds to the critical path lies between two bounds. At least, it is the change in its
// duration times the share that both sides expose. At most, it is as much of that change as the path gained.
// They differ when the bottleneck moves: a host that was far ahead must first use up its lead.
struct Bounds {
  double least = 0;
  double most = 0;
  double share = 0;  // The smaller exposed share.
};

struct Scaled {
  Both<Amount> amounts;
  Part part;

  Scaled(const Change& change, const Term& term, const Both<const Profile*>& profiles) : part(change.part) {
    for (const int side : {0, 1})
      amounts[side].add(term.amounts[side], 1 / std::max(profiles[side]->gpus, 1.0));
  }
  double delta() const { return amounts[1].total - amounts[0].total; }
  double exposed_delta() const { return amounts[1].exposed - amounts[0].exposed; }

  Bounds bounds() const {
    if (part == Part::idle) return {exposed_delta(), exposed_delta()};
    // The path may only have come to run through more launches, or fewer.
    if (part == Part::latency) return {0, exposed_delta()};
    const auto share = [&](int side) {
      const Amount& it = amounts[amounts[side].total > 0 ? side : 1 - side];
      return it.total > 0 ? it.exposed / it.total : 0;
    };
    Bounds bounds{.share = std::min(share(0), share(1))};
    if (delta() * exposed_delta() <= 0) return bounds;
    // One thread's call can hold up several GPUs, so a share can exceed 1.
    const double most =
        std::min(std::abs(delta()) * std::max({1.0, share(0), share(1)}), std::abs(exposed_delta()));
    bounds.most = std::copysign(most, delta());
    bounds.least = std::copysign(std::min(most, std::abs(delta()) * bounds.share), delta());
    return bounds;
  }
};

// The ids for a change in the time of each occurrence, and in their number.
std::pair<std::string_view, std::string_view> ids_of(const Change& change, const Term& term, bool uses_gpu) {
  const auto both = [](std::string_view id) { return std::pair(id, id); };
  switch (change.part) {
    case Part::kernel: {
      if (!change.matched()) return both(change.names[0].empty() ? "kernels-added" : "kernels-removed");
      const bool reshaped = term.matched() && term.heaviest[0]->geometry.known() &&
                            term.heaviest[1]->geometry.known() && !term.same_geometry;
      return {change.is_other_kernel()              ? "kernel-choice"
              : reshaped                            ? "launch-shape"
              : change.has_cause("memory-pressure") ? "memory-pressure"
                                                    : "kernel-speed",
              change.mix_changed ? "launch-shape" : "launch-count"};
    }
    case Part::communication:
      return both("communication");
    case Part::graph:
      return both("graphs");
    case Part::copy:
      return both("copies");
    case Part::memset:
      return both("memsets");
    case Part::call:
      return {"api-cost", "api-count"};
    case Part::wait:
      return both("synchronisation");
    case Part::input:
      return both("input-pipeline");
    case Part::loading:
      return both("jit");
    case Part::profiler:
      return both("profiler");
    case Part::latency:
      return both("launch-latency");
    case Part::idle:
      return both("gpu-idle");
    default:
      return both(uses_gpu ? "host-gaps" : "host");
  }
}

bool is_on_path(const Change& change) { return change.part < Part::range && !change.outside_steps; }

// How far between its bounds every term lies, so that together they come nearest to the headline.
double fitting_position(const std::vector<Change>& changes, const Both<const Profile*>& profiles,
                        double delta) {
  double least = 0;
  double most = 0;
  for (const Change& change : changes) {
    if (!is_on_path(change)) continue;
    for (const Term& term : change.terms) {
      const Bounds bounds = Scaled(change, term, profiles).bounds();
      least += bounds.least;
      most += bounds.most;
    }
  }
  return std::abs(most - least) < 1e-3 ? 0 : std::clamp((delta - least) / (most - least), 0.0, 1.0);
}

std::map<std::string_view, double> parts_by_cause(const Change& change, const Both<const Profile*>& profiles,
                                                  double position, bool uses_gpu) {
  std::map<std::string_view, double> parts;
  for (const Term& term : change.terms) {
    const Scaled scaled(change, term, profiles);
    const auto& [before, after] = scaled.amounts;
    const Bounds bounds = scaled.bounds();
    const double charged = bounds.least + position * (bounds.most - bounds.least);
    const auto [speed_id, count_id] = ids_of(change, term, uses_gpu);
    double speed = 0;
    if (before.count > 0 && after.count > 0) {
      const double share = std::abs(scaled.delta()) > 1e-3 ? charged / scaled.delta() : bounds.share;
      speed = share * (before.count + after.count) / 2 * (after.mean() - before.mean());
    }
    const double clocks = term.same_geometry || speed_id == "kernel-speed" ? change.clock_share * speed : 0;
    parts["clocks"] += clocks;
    parts[speed_id] += speed - clocks;
    parts[count_id] += charged - speed;
  }
  return parts;
}

}  // namespace

int64_t whole_nanoseconds(double time) { return std::llround(std::clamp(time, -3e16, 3e16)); }

std::vector<Charge> attribute(std::vector<Change>& changes, const Both<const Profile*>& profiles,
                              int64_t delta, bool uses_gpu) {
  const double position = fitting_position(changes, profiles, delta);
  std::vector<Charge> charges;
  __int128 rest = delta;
  const auto charge = [&](std::string_view id, const Change* change, double time) {
    if (const int64_t whole = whole_nanoseconds(time); whole != 0)
      rest -= charges.emplace_back(Charge{id, change, whole}).delta;
  };
  double more_waits = 0;
  double uncovered = 0;  // GPU work that takes as long as before, and has come onto the path.
  for (Change& change : changes) {
    if (!is_on_path(change)) continue;
    for (const auto& [id, time] : parts_by_cause(change, profiles, position, uses_gpu)) {
      change.charged += time;
      charge(id, &change, time);
    }
    for (const Term& term : change.terms)
      uncovered += is_gpu_work(change.part) ? Scaled(change, term, profiles).exposed_delta() : 0;
    if (is_gpu_work(change.part)) uncovered -= change.charged;
    if (change.part == Part::wait && (change.count_changed || !change.matched()))
      more_waits += change.amounts[1].count - change.amounts[0].count;
  }
  if (more_waits * static_cast<double>(rest) > 0)
    charge("synchronisation", nullptr, static_cast<double>(rest));
  charge("overlap", nullptr,
         std::clamp(static_cast<double>(rest), std::min(uncovered, 0.0), std::max(uncovered, 0.0)));
  if (rest != 0) charges.push_back({"unexplained", nullptr, static_cast<int64_t>(rest)});
  return charges;
}

}  // namespace hindsight::diff
