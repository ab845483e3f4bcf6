#include "analyzer/index/index_sink.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

#include "analyzer/index/layout.h"
#include "analyzer/index/log_fitting.h"
#include "formats/facts.h"

namespace hindsight::index {
namespace {

// Each preview has this many times the events of the one before, so together they cost less than the whole.
constexpr int64_t kPreviewGrowth = 3;
constexpr int64_t kLargePreview = 4'000'000;
constexpr double kLastLargePreview = 0.25;

}  // namespace

struct IndexSink::State {
  Preview preview;
  std::function<double()> progress;
  StoreBuilder builder;
  std::vector<Origin> origins;
  std::vector<std::shared_ptr<const Lanes>> lanes;  // By band, as last laid out.
  int64_t next_preview = 1;

  // Unfinished events last as long as the recording.
  int64_t open_until(const BandKey& key) const {
    const Origin& origin = origins[key.origin];
    return moved(std::max(origin.extent.end, origin.end_of_recording()), 0);
  }

  void lay_out_changed_bands(const Pace& pace) {
    const Store& store = builder.store();
    lanes.resize(store.bands.size());
    std::vector<size_t> changed;
    int64_t total = 1;
    for (size_t at = 0; at < lanes.size(); ++at) {
      const Band& band = store.bands[at];
      const bool is_current = lanes[at] && lanes[at]->events == band.events &&
                              (!lanes[at]->has_unfinished || lanes[at]->open_until == open_until(band.key));
      if (is_current || !band.is_drawn()) continue;
      lanes[at].reset();
      changed.push_back(at);
      total += band.events;
    }
    std::ranges::sort(changed, std::greater(), [&](size_t at) { return store.bands[at].events; });
    std::atomic<int64_t> done = 0;
    const auto advance = [&](int64_t events) {
      if (pace) pace(static_cast<double>(done += events) / static_cast<double>(total));
    };
    // The largest bands go first, whichever task gets to run, so that none is left for one core at the end.
    std::atomic<size_t> next = 0;
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(size_t{0}, changed.size(), [&](size_t) {
        const size_t at = changed[next++];
        const Band& band = store.bands[at];
        lanes[at] = std::make_shared<Lanes>(lay_out(store, band, open_until(band.key), advance));
      });
    });
  }

  std::shared_ptr<const Index> make_index(bool complete, const Pace& pace) {
    auto layout = std::make_unique<Layout>(Layout{.origins = origins, .complete = complete});
    for (Origin& origin : layout->origins) settle_facts(origin.facts);
    // Only now are all the recordings known.
    if (complete) {
      LogFitting fitting = fit_logs(builder, layout->origins);
      layout->remarks = std::move(fitting.assumptions);
      lanes.resize(builder.store().bands.size());
      for (const uint32_t band : fitting.changed_bands) lanes[band].reset();
    }
    lay_out_changed_bands(pace);
    layout->store = builder.store();
    for (const auto& band : lanes) layout->bands.push_back({band});
    put_on_one_clock(*layout);
    grow_tree(*layout);
    return std::make_shared<Index>(std::move(layout));
  }

  void preview_if_due() {
    const int64_t events = builder.store().events;
    if (!preview || events < next_preview) return;
    if (events > kLargePreview && progress && progress() > kLastLargePreview) return;
    next_preview = kPreviewGrowth * events;
    preview(make_index(false, {}));
  }
};

IndexSink::IndexSink(Preview preview, std::function<double()> progress)
    : state_(std::make_unique<State>(State{std::move(preview), std::move(progress)})) {}

IndexSink::~IndexSink() = default;

Sink::Commit IndexSink::consume(const Batch& batch) {
  return [this, &batch, packed = std::make_shared<PackedBatch>(batch), surveyed = survey(batch)] {
    std::vector<Origin>& origins = state_->origins;
    origins.resize(std::max<size_t>(origins.size(), batch.origin + 1));
    origins[batch.origin].add(batch.facts, surveyed);
    origins[batch.origin].facts.clear_attachment();
    state_->builder.add(batch, *packed);
    state_->preview_if_due();
  };
}

std::shared_ptr<const Index> IndexSink::finish(const std::vector<std::string>& files, const Pace& pace) {
  for (size_t at = 0; at < std::min(files.size(), state_->origins.size()); ++at)
    state_->origins[at].file = files[at];
  return state_->make_index(true, pace);
}

Index::Index(std::unique_ptr<const Layout> layout) : layout_(std::move(layout)) {}
Index::~Index() = default;

bool Index::complete() const { return layout_->complete; }
bool Index::continues(const Index& earlier) const {
  const Store& ours = layout_->store;
  const Store& theirs = earlier.layout_->store;
  return ours.owner == theirs.owner && ours.events >= theirs.events && ours.retimed == theirs.retimed;
}

int64_t Index::event_count() const { return layout_->store.events; }
Interval Index::extent() const { return layout_->extent; }
Interval Index::activity() const { return layout_->activity; }
const std::vector<Node>& Index::nodes() const { return layout_->nodes; }
const std::vector<Loss>& Index::losses() const { return layout_->losses; }
const std::vector<std::string>& Index::remarks() const { return layout_->remarks; }

std::string_view Index::name(NameId id) const { return layout_->store.names[id]; }

}  // namespace hindsight::index
