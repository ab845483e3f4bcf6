#include "cli/exports/traces/trace_sink.h"

#include <fmt/format.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <set>

#include "analyzer/units.h"
#include "cli/exports/traces/lanes.h"
#include "cli/messages.h"
#include "converters/exporters/gzip_member.h"

namespace hindsight::traces {
namespace {

// Small enough to stay in a core's cache from formatting to compression.
constexpr size_t kBlockBytes = size_t{256} << 10;

// A batch can make a hundred megabytes of text, so it is formatted a few blocks at a time.
constexpr size_t kBlocksPerCore = 4;

// One file while it is being written.
class Output {
 public:
  Output(const Export& job, const Layout& layout, const Part& part, const Format& format)
      : destination_(job.destination),
        writer_(format.open(layout, part)),
        blocks_(kBlocksPerCore * tbb::this_task_arena::max_concurrency()),
        open_origins_(part.leaders.size()) {
    if (job.partition) own_file_ = destination_.part(fmt::format("{}.{}", part.path, format.extension));
    if (destination_.compression() == Compression::gzip) {
      gzip_.emplace();
      file().write(GzipMember::header());
    }
    block().bytes = writer_->opening();
    for (const Process* leader : part.leaders) {
      Batch batch;
      Arrangement facts = arrange_facts(*leader, layout, batch);
      write(batch, facts.rows);
    }
  }

  void write(const Batch& batch, std::span<Arrangement::Filled> rows) {
    writer_->begin_batch(batch, block().bytes);
    for (auto& [row, slices] : rows) {
      const uint32_t depth = writer_->depth_of(row);
      auto& [lanes, tracks] = rows_.try_emplace(row, RowState{Lanes(depth)}).first->second;
      for (Slice& slice : slices) {
        const uint32_t lane = depth == 0 ? 0 : lanes.place(slice.time);
        while (tracks.size() <= lane) tracks.push_back(writer_->add_track(row, tracks.size(), block().bytes));
        slice.track = tracks[lane];
        block().estimate += writer_->prepare(slice, block().bytes);
        block().slices.push_back(&slice);
        if (block().estimate + block().bytes.size() >= kBlockBytes && ++filled_ == blocks_.size())
          flush(filled_);
      }
      lanes.end_batch();
    }
    flush(filled_ + 1);
  }

  // True once the file is complete.
  bool end_origin(uint32_t origin) {
    std::erase_if(rows_, [&](const auto& it) { return it.first.process->origin == origin; });
    if (--open_origins_ > 0) return false;
    block().bytes = writer_->closing();
    flush(1);
    if (gzip_) file().write(gzip_->trailer());
    return true;
  }

 private:
  struct RowState {
    Lanes lanes;
    std::vector<uint32_t> tracks;
  };

  // It starts with the definitions that its slices are the first to need.
  struct Block {
    std::string bytes;
    std::string deflated;
    std::vector<const Slice*> slices;
    size_t estimate = 0;
  };

  File& file() { return own_file_ ? *own_file_ : destination_.file(); }
  Block& block() { return blocks_[filled_]; }

  void flush(size_t count) {
    // Isolated, so that this thread does not take up a whole batch while the file waits.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(size_t{0}, count, [&](size_t at) {
        Block& block = blocks_[at];
        block.bytes.reserve(block.bytes.size() + block.estimate);
        for (const Slice* slice : block.slices) writer_->write(*slice, block.bytes);
        if (gzip_) {
          block.deflated = GzipMember::deflated(block.bytes);
        } else {
          block.bytes = destination_.packed(std::move(block.bytes));
        }
      });
    });
    filled_ = 0;
    for (Block& block : std::span(blocks_).first(count)) {
      if (gzip_) gzip_->count(block.bytes);
      file().write(gzip_ ? block.deflated : block.bytes);
      block.bytes.clear();
      block.slices.clear();
      block.estimate = 0;
    }
  }

  Destination& destination_;
  std::optional<File> own_file_;
  std::optional<GzipMember> gzip_;
  std::unique_ptr<Writer> writer_;
  std::map<Row, RowState> rows_;
  std::vector<Block> blocks_;
  size_t filled_ = 0;
  size_t open_origins_;
};

// A batch is sorted in parallel with others. Its lanes depend on all that came before, so it is formatted in
// the commit, on as many cores as are free.
class TraceSink final : public FileSink {
 public:
  TraceSink(const Export& job, const Layout& layout, const Format& format)
      : job_(job), layout_(layout), format_(format), outputs_(layout.parts.size()) {}

  Needs needs() const override { return Needs::everything(); }

  Commit consume(const Batch& batch) override {
    return [this, &batch, arranged = arrange(batch, layout_, format_.threads)]() mutable {
      for (std::span rest(arranged.rows); !rest.empty();) {
        const auto part_of = [](const Arrangement::Filled& it) { return it.row.process->part; };
        const size_t part = part_of(rest.front());
        const size_t rows = std::ranges::upper_bound(rest, part, {}, part_of) - rest.begin();
        output(part).write(batch, rest.first(rows));
        rest = rest.subspan(rows);
      }
      totals_.events += arranged.events;
      totals_.untimed += arranged.untimed;
      totals_.untimed_lines += arranged.untimed_lines;
      totals_.unusable_samples += arranged.unusable_samples;
    };
  }

  void end_origin(uint32_t origin) override {
    if (!ended_.insert(origin).second) return;
    for (size_t part = 0; part < outputs_.size(); ++part) {
      const auto is_its = [&](const Process* leader) { return leader->origin == origin; };
      if (std::ranges::any_of(layout_.parts[part].leaders, is_its) && output(part).end_origin(origin))
        outputs_[part].reset();
    }
  }

  Exported finish() override {
    for (uint32_t origin = 0; origin < layout_.origins.size(); ++origin) end_origin(origin);
    Exported exported{static_cast<uint64_t>(totals_.events)};
    const Attached attached = attached_to(layout_.origins);
    leave_out(exported, "", attached.files, "attached file");
    leave_out(exported, "the totals of ", attached.totals, "summary file",
              " (.hind, .html and .sqlite keep them)");
    leave_out(exported, "", totals_.untimed_lines, "log line", " with no time");
    leave_out(exported, "", totals_.unusable_samples, "counter sample", " with no time or no finite value");
    leave_out(exported, "the times of ", totals_.untimed, "event",
              " with none that are usable (written as instants)");
    return exported;
  }

 private:
  Output& output(size_t part) {
    if (!outputs_[part])
      outputs_[part] = std::make_unique<Output>(job_, layout_, layout_.parts[part], format_);
    return *outputs_[part];
  }

  const Export& job_;
  const Layout& layout_;
  const Format& format_;
  std::vector<std::unique_ptr<Output>> outputs_;
  std::set<uint32_t> ended_;
  Arrangement totals_;
};

}  // namespace

Exported write_trace(const Export& job, const Layout& layout, const Format& format) {
  for (const std::string& remark : layout.remarks) warn(remark);
  TraceSink sink(job, layout, format);
  return write_through(sink, job);
}

}  // namespace hindsight::traces
