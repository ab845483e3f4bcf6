#include "collector/launcher/recorder.h"

#include <utility>
#include "formats/facts.h"

namespace hindsight::launcher {

void Recorder::write_segment() {
  before_segment();
  std::swap(timeline.batch, open_);
  timeline.clear();
  spools.add_open();
  std::swap(timeline.batch, open_);
  // The decoders believe that they have said these.
  concatenate_facts(timeline.batch.facts, std::exchange(open_.facts, {}));

  SavedState state;
  timeline.window.save(state);
  spools.save(state);
  output_.write(timeline.batch, open_, timeline.now(), [&](uint64_t key) { checkpoints_.store(key, state); });
  spools.release();
  timeline.clear();
}

bool Recorder::resume_after(uint64_t segment_key) {
  std::optional<SavedState> state = checkpoints_.load(segment_key);
  if (!state) return false;
  timeline.window = Window::restore(*state);
  spools.restore(*state);
  return true;
}

}  // namespace hindsight::launcher
