#pragma once

#include "formats/sink.h"

namespace hindsight {

// Whether the input has any kernels, whatever filters leave of them.
class KernelPresenceSink final : public Sink {
 public:
  Needs needs() const override {
    Needs needs;
    needs.add(hind::KERNEL, {hind::NAME});
    needs.add(hind::KERNEL_COUNTER, {hind::NAME});
    return needs;
  }

  Commit consume(const Batch& batch) override {
    return [this, &batch] {
      has_launches_ |= batch[hind::KERNEL].rows > 0;
      has_counters_ |= batch[hind::KERNEL_COUNTER].rows > 0;
    };
  }

  bool has_none() const { return !has_launches_ && !has_counters_; }
  bool has_only_counters() const { return !has_launches_ && has_counters_; }

 private:
  bool has_launches_ = false;
  bool has_counters_ = false;
};

}  // namespace hindsight
