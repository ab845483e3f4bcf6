#include "collector/inject/lane.h"

namespace hindsight::inject {
namespace {

using spool::Loss;
using spool::RecordType;

Loss loss_of(RecordType type) {
  switch (type) {
    case RecordType::kPush:
    case RecordType::kSpanStart:
    case RecordType::kMark:
    case RecordType::kActivity:
    case RecordType::kCudaLog:
    case RecordType::kCounterPiece:
      return Loss::kEvent;
    case RecordType::kPop:
    case RecordType::kSpanEnd:
      return Loss::kEnd;
    default:
      return Loss::kDetail;
  }
}

}  // namespace

bool Lane::prepare(int64_t tid, RecordType type, size_t record_bytes) {
  const spool::Head thread = head_for<spool::ThreadBody>(RecordType::kThread, {});
  if (state_ == nullptr || used_ + thread.record_bytes() + record_bytes > spool::kChunkBytes) {
    seal();
    const std::optional<size_t> chunk = spool_.take_chunk();
    if (!chunk) {
      spool_.count_dropped(loss_of(type));
      return false;
    }
    state_ = &spool_.layout().states[*chunk];
    // The chunk's last writer is ordered before us through the launcher, which ThreadSanitizer cannot
    // see. Reading the word that it sealed the chunk with shows the same order.
    static_cast<void>(state_->sealed.load());
    data_ = spool_.layout().chunks[*chunk].data();
    used_ = 0;
  }
  tid_ = tid;
  append(thread, spool::ThreadBody{tid}, {"", "", ""});
  return true;
}

void Lane::seal() {
  if (state_ != nullptr) state_->sealed = 1;
  state_ = nullptr;
  tid_ = kNoThread;
}

}  // namespace hindsight::inject
