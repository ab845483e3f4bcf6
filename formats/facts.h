#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/capture.pb.h"

namespace hindsight {

// Does nothing if the value is empty: an unknown setting is left out.
void add_setting(hind::Facts& facts, std::string_view key, std::string_view value);

// Takes "NAME=value" and keeps it only if NAME is on the allow-list.
void add_variable(hind::Facts& facts, std::string_view assignment);

hind::Gap& add_gap(hind::Facts& facts, hind::Gap::Cause cause, const std::string& text,
                   std::optional<int64_t> events = std::nullopt);

void add_note(hind::Facts& facts, hind::Note::Severity severity, std::string_view id, const std::string& text,
              const std::string& advice = {});

// Adds later facts after earlier ones. The lists may then repeat a key.
void concatenate_facts(hind::Facts& earlier, const hind::Facts& later);

// Leaves one entry for each key, with later fields replacing earlier ones.
void settle_facts(hind::Facts& facts);

// A CUDA version number such as 12040 as "12.4".
std::string cuda_version_text(int64_t number);

}  // namespace hindsight
