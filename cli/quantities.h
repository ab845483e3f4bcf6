#pragma once

// Option values with units. Each throws an Error that names the option.

#include <string>

#include "analyzer/interval.h"

namespace hindsight {

// "1.5s:2s", ":200ms" or "3s:".
Interval parse_time_range(const std::string& option, const std::string& text);

// "2%" is 0.02.
double parse_percentage(const std::string& option, const std::string& text);

}  // namespace hindsight
