#pragma once

#include <functional>
#include <set>

#include "converters/importers/logs/member.h"
#include "formats/hind/expansion_budget.h"

namespace hindsight::logs {

struct Attachments {
  std::set<uint32_t> bundles;  // The capture's own numbers for the origins that are bundles.
  std::unique_ptr<Container> files;
};

// `origin_of` renumbers the capture's origins for the members.
Attachments attachments_of(const File& capture, const std::function<uint32_t(uint32_t)>& origin_of,
                           std::shared_ptr<ExpansionBudget> budget);

}  // namespace hindsight::logs
