#include "collector/launcher/nested_calls.h"

#include <gtest/gtest.h>

namespace hindsight::launcher {
namespace {

struct Call {
  uint64_t start = 0;
  uint32_t correlation = 0;
  uint32_t tid = 0;
};

TEST(NestedCalls, AFloodOfOtherCallsDoesNotReleaseADuplicateEarly) {
  std::vector<uint32_t> emitted;
  NestedCallFilter<Call> filter([&](const Call& call) { emitted.push_back(call.correlation); });
  filter.hold_driver_call({1, 1});
  filter.hold_driver_call({2, 2});
  for (uint32_t id = 3; id < 300'000; ++id) {
    filter.hold_driver_call({id, id});
    filter.saw_runtime_call({id, id});
  }
  filter.saw_runtime_call({1, 1});
  filter.finish();
  EXPECT_EQ(emitted, std::vector<uint32_t>{2});
}

}  // namespace
}  // namespace hindsight::launcher
