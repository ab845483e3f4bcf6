// Folded stacks for flame graphs: GPU time under what launched it, and the host's self time.

#include <fmt/format.h>
#include <tsl/robin_map.h>

#include "analyzer/distribution.h"
#include "analyzer/timeline/search.h"
#include "analyzer/timeline/timeline_sink.h"
#include "analyzer/units.h"
#include "cli/exports/export.h"
#include "cli/output/plain_text.h"
#include "formats/kinds.h"
#include "formats/totals.h"

namespace hindsight {
namespace {

// Each line repeats its whole stack, so a range that is pushed and never popped would make the file
// quadratic.
constexpr Index kDeepestScope = 256;

constexpr std::array kStackedKinds{hind::KERNEL,       hind::COPY,        hind::MEMSET, hind::GRAPH,
                                   hind::RUNTIME_CALL, hind::DRIVER_CALL, hind::RANGE,  hind::SPAN,
                                   hind::OPERATOR,     hind::PYTHON_CALL, hind::OTHER};

std::string frame_text(std::string_view name) {
  std::string frame = printable(name);
  std::ranges::replace(frame, ';', ':');
  frame.erase(frame.find_last_not_of(' ') + 1);
  // flamegraph.pl would take a last word that is a number for the first of two values.
  const size_t space = frame.find_last_not_of("0123456789.");
  if (space != std::string::npos && frame[space] == ' ') frame[space] = '_';
  return frame.empty() ? "[unnamed]" : frame;
}

// Every distinct stack of frames, and the time in each under each root.
class Stacks {
 public:
  // A GPU or a thread.
  struct Root {
    std::string_view side;
    uint32_t origin;
    std::string frames;
  };

  Id frame(std::string_view name) { return frames_.intern(frame_text(name)); }

  Index child(Index parent, Id frame) {
    const auto [entry, is_new] = children_.try_emplace(uint64_t{parent} << 32 | frame, nodes_.size());
    if (is_new) nodes_.push_back({parent, frame, depth(parent) + 1});
    return entry->second;
  }

  Index depth(Index stack) const { return stack == kNone ? 0 : nodes_[stack].depth; }

  Index add_root(Root root) {
    roots_.push_back(std::move(root));
    return roots_.size() - 1;
  }

  void add_time(Index root, Index stack, int64_t time) {
    if (time <= 0) return;
    int64_t& total = times_[uint64_t{root} << 32 | stack];
    total = saturating_sum(total, time);
  }

  void write(const std::vector<std::string>& origin_frames, Destination& destination) const {
    constexpr size_t kBlockBytes = size_t{1} << 20;
    std::vector<std::pair<uint64_t, int64_t>> times(times_.begin(), times_.end());
    std::ranges::sort(times);
    std::string lines;
    std::vector<Id> frames;
    for (const auto& [key, time] : times) {
      const Root& root = roots_[key >> 32];
      lines.append(root.side).append(origin_frames[root.origin]).append(root.frames);
      for (auto at = static_cast<Index>(key); at != kNone; at = nodes_[at].parent)
        frames.push_back(nodes_[at].frame);
      for (; !frames.empty(); frames.pop_back()) lines.append(";").append(frames_[frames.back()]);
      lines += fmt::format(" {}\n", time);
      if (lines.size() >= kBlockBytes) destination.file().write(destination.packed(std::exchange(lines, {})));
    }
    destination.file().write(destination.packed(std::move(lines)));
  }

 private:
  struct Node {
    Index parent;
    Id frame;
    Index depth;
  };

  TextPool frames_;
  std::vector<Node> nodes_;
  tsl::robin_map<uint64_t, Index, MixedHash> children_;
  std::vector<Root> roots_;
  tsl::robin_map<uint64_t, int64_t, MixedHash> times_;
};

// Adds one timeline to the stacks.
class Folding {
 public:
  Folding(const Timeline& timeline, Stacks& stacks)
      : timeline_(timeline), stacks_(stacks), thread_of_track_(timeline.tracks.size()) {
    frames_.reserve(timeline.labels.size());
    for (const Label& label : timeline.labels) frames_.push_back(stacks.frame(label.name));
    for (const hind::Process& it : timeline.source.facts.process()) names_[{it.pid(), kMissing}] = it.name();
    for (const hind::Thread& it : timeline.source.facts.thread()) names_[{it.pid(), it.tid()}] = it.name();
  }

  // Each moment of a thread goes to the event that was entered last, so overlaps are not counted twice.
  void add_host_time() {
    stack_of_scope_.reserve(timeline_.scopes.size());
    stack_of_call_.reserve(timeline_.calls.size());
    for (const Call& call : timeline_.calls) {
      enter_scopes_until(call.start);
      Thread& thread = thread_at(call.track, call.start);
      // A runtime call and its driver call are kept however deep they are, since they name the launch.
      const Index stack = stack_under(stack_around(thread, call.end, call.scope), call.label, 2);
      thread.open.push_back({call.end, stack_of_call_.emplace_back(stack), true});
    }
    enter_scopes_until(INT64_MAX);
    for (auto& [identity, thread] : threads_) advance(thread, INT64_MAX);
  }

  void add_gpu_time() {
    const Index unlinked = stacks_.child(kNone, stacks_.frame("[launch not recorded]"));
    for (const Lane& lane : timeline_.lanes) {
      const Index root = stacks_.add_root(
          {"GPU", timeline_.origin, ";" + numbered("device", lane.ordinal, lane.device.name())});
      for (const Work& work : timeline_.work_of(lane)) {
        const Index launch = work.call == kNone ? unlinked : stack_of_call_[work.call];
        stacks_.add_time(root, stacks_.child(launch, frames_[work.label]), work.length());
      }
    }
  }

  int64_t too_deep() const { return too_deep_; }

 private:
  struct Thread {
    struct Open {
      int64_t end;
      Index stack;
      bool is_call;
    };

    Index root = 0;
    int64_t now = INT64_MIN;
    std::vector<Open> open;
  };

  static std::string numbered(std::string_view what, int64_t number, const std::string& name) {
    std::string plain = number == kMissing ? std::string(what) : fmt::format("{} {}", what, number);
    if (name.empty()) return plain;
    return frame_text(name.starts_with(plain + " ") ? name : fmt::format("{} ({})", plain, name));
  }

  // For an event that is being entered. The timeline knows the scope around it, but not the call.
  Index stack_around(const Thread& thread, int64_t end, Index scope) const {
    if (!thread.open.empty() && thread.open.back().is_call && thread.open.back().end >= end)
      return thread.open.back().stack;
    return scope == kNone ? kNone : stack_of_scope_[scope];
  }

  Index stack_under(Index parent, Index label, Index further_depth = 0) {
    if (stacks_.depth(parent) < kDeepestScope + further_depth) return stacks_.child(parent, frames_[label]);
    ++too_deep_;
    return parent;
  }

  void enter_scopes_until(int64_t time) {
    while (stack_of_scope_.size() < timeline_.scopes.size()) {
      const Scope& scope = timeline_.scopes[stack_of_scope_.size()];
      if (scope.start > time) return;
      Thread& thread = thread_at(timeline_.track_of(scope), scope.start);
      const Index stack = stack_under(stack_around(thread, scope.end, scope.parent), scope.label);
      thread.open.push_back({scope.end, stack_of_scope_.emplace_back(stack), false});
    }
  }

  Thread& thread_at(Index track, int64_t time) {
    if (thread_of_track_[track] == nullptr) {
      const Track& it = timeline_.tracks[track];
      const auto [entry, is_new] = threads_.try_emplace({it.pid, it.incarnation, it.tid});
      if (is_new) {
        const std::string frames =
            fmt::format(";{};{}", numbered("process", it.pid, names_[{it.pid, kMissing}]),
                        numbered("thread", it.tid, it.tid == kMissing ? "" : names_[{it.pid, it.tid}]));
        entry->second.root = stacks_.add_root({"Host", timeline_.origin, frames});
      }
      thread_of_track_[track] = &entry->second;
    }
    advance(*thread_of_track_[track], time);
    return *thread_of_track_[track];
  }

  void advance(Thread& thread, int64_t time) {
    for (; !thread.open.empty(); thread.open.pop_back()) {
      const Thread::Open& top = thread.open.back();
      const int64_t until = std::max(thread.now, std::min(top.end, time));
      stacks_.add_time(thread.root, top.stack, until - thread.now);
      thread.now = until;
      if (top.end > time) break;
    }
    thread.now = time;
  }

  const Timeline& timeline_;
  Stacks& stacks_;
  int64_t too_deep_ = 0;
  std::vector<Id> frames_;  // By label.
  std::map<std::pair<int64_t, int64_t>, std::string> names_;
  std::map<std::tuple<int64_t, int64_t, int64_t>, Thread> threads_;
  std::vector<Thread*> thread_of_track_;
  std::vector<Index> stack_of_scope_;
  std::vector<Index> stack_of_call_;
};

// A timeline lacks Python calls and a thread's other calls, as of the OS or MPI. They nest as operators do.
class AsOperators final : public Sink {
 public:
  explicit AsOperators(Sink& output) : output_(output) {}

  Needs needs() const override {
    Needs needs = output_.needs();
    for (const Kind kind : kKinds) needs.add(kind, {hind::START, hind::DURATION, hind::TRACK, hind::NAME});
    return needs;
  }

  Commit consume(const Batch& batch) override {
    if (std::ranges::all_of(kKinds, [&](Kind kind) { return batch[kind].rows == 0; }))
      return output_.consume(batch);
    const auto changed = std::make_shared<Batch>(batch);
    for (const Kind kind : kKinds) {
      for (size_t row = 0; row < batch[kind].rows; ++row) {
        if (batch.definitions.tracks[batch[kind].track[row]].tid != kMissing)
          (*changed)[hind::OPERATOR].append(batch[kind][row]);
      }
    }
    return [changed, commit = output_.consume(*changed)] { commit(); };
  }

  void end_origin(uint32_t origin) override { output_.end_origin(origin); }

 private:
  static constexpr std::array kKinds{hind::PYTHON_CALL, hind::OTHER};

  Sink& output_;
};

// None for a lone origin. Otherwise its file or rank, and its number where those do not tell it apart.
std::vector<std::string> origin_frames(const std::vector<Origin>& origins) {
  std::vector<std::string> frames(origins.size());
  if (origins.size() == 1) return frames;
  const bool is_one_run = group_into_runs(origins).size() == 1;
  std::map<std::string, int> uses;
  for (size_t at = 0; at < origins.size(); ++at) {
    const hind::Run& run = origins[at].facts.run();
    frames[at] = is_one_run && run.has_rank() ? fmt::format(";rank {}", run.rank())
                                              : ";" + frame_text(origins[at].file);
    ++uses[frames[at]];
  }
  for (size_t at = 0; at < origins.size(); ++at) {
    if (uses[frames[at]] > 1) frames[at] += fmt::format(" (origin {})", at);
  }
  return frames;
}

Exported write_folded(const Export& job) {
  Stacks stacks;
  int64_t too_deep = 0;
  Exported exported;
  TimelineSink timelines([&](const Timeline& timeline) {
    Folding folding(timeline, stacks);
    folding.add_host_time();
    folding.add_gpu_time();
    too_deep += folding.too_deep();
    exported.events += timeline.work.size() + timeline.calls.size() + timeline.scopes.size();
  });
  AsOperators sink(timelines);
  OriginSink survey(OriginSink::Depth::survey_events);
  const std::vector<Origin> origins = job.read(survey, {&sink});
  stacks.write(origin_frames(origins), job.destination);

  exported.left_out.emplace_back("the order, start times and details of events");
  int64_t stacked = 0;
  for (size_t number = 0; number < kKindCount; ++number) {
    const auto kind = static_cast<Kind>(number);
    int64_t events = 0;
    for (const Origin& origin : origins) events += origin.events[kind];
    if (std::ranges::count(kStackedKinds, kind) > 0) {
      stacked += events;
    } else {
      leave_out(exported, "", events, kind_name(kind) + " event");
    }
  }
  leave_out(exported, "", stacked - static_cast<int64_t>(exported.events), "event",
            " with no known duration or thread");
  leave_out(exported, "", too_deep, "frame",
            fmt::format(" more than {} deep, whose time goes to the frame above", kDeepestScope));
  leave_out(exported, "",
            std::ranges::count_if(origins,
                                  [](const Origin& it) { return it.setting("content") == kTotalsContent; }),
            "summary file", ", with totals but no stacks");
  int64_t gaps = 0;
  for (const Origin& origin : origins) gaps += origin.facts.gap_size();
  leave_out(exported, "", gaps, "gap", " in the recording, so the totals are too low");
  return exported;
}

}  // namespace

const Exporter kFoldedExporter{.extension = "folded",
                               .description = "Folded stacks, for flame graphs of GPU and host time",
                               .write = write_folded,
                               .compresses = true};

}  // namespace hindsight
