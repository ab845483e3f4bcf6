#include "analyzer/job_grouping.h"

#include <algorithm>

namespace hindsight {
namespace {

Interval unix_time_of(const Origin& origin) {
  const hind::Run& run = origin.facts.run();
  Interval time = origin.extent;
  if (run.has_start_ns() && run.has_end_ns()) time.cover({run.start_ns(), run.end_ns()});
  if (!time.known() || !run.has_time_zero_ns()) return {};
  return {clamped(__int128{time.begin} + run.time_zero_ns()),
          clamped(__int128{time.end} + run.time_zero_ns())};
}

}  // namespace

bool JobGrouping::Marks::rule_out(const Marks& other) const {
  const auto differ = [](const std::string& left, const std::string& right) {
    return !left.empty() && !right.empty() && left != right;
  };
  if (differ(nccl_version, other.nccl_version) || differ(torch_version, other.torch_version)) return true;
  if (!unix_time.known() || !other.unix_time.known()) return false;
  // Ranks may be profiled one after another, and the clocks of hosts with no network drift.
  constexpr int64_t kMinute = 60'000'000'000;
  const int64_t slack = !host.empty() && host == other.host ? kMinute : 60 * kMinute;
  return Interval{std::min(unix_time.end, other.unix_time.end),
                  std::max(unix_time.begin, other.unix_time.begin)}
             .length() > slack;
}

size_t JobGrouping::add(const Origin& origin) {
  const hind::Run& run = origin.facts.run();
  Marks marks{unix_time_of(origin), run.host(), origin.setting("nccl_version"),
              origin.setting("torch_version")};
  const int64_t world_size = std::max<int64_t>(run.world_size(), 0);
  std::vector<size_t>& alike = runs_of_size_[world_size];
  auto& [vacant, seen] = vacancies_[{world_size, run.rank()}];
  for (; seen < alike.size(); ++seen) vacant.push_back(alike[seen]);
  const auto found = std::ranges::find_if(vacant, [&](size_t it) { return !marks.rule_out(runs_[it]); });
  if (found != vacant.end()) {
    const size_t joined = *found;
    vacant.erase(found);
    return joined;
  }
  runs_.push_back(std::move(marks));
  ++seen;
  return alike.emplace_back(runs_.size() - 1);
}

}  // namespace hindsight
