#pragma once

// Numbers as people read them: three significant digits and a fitting unit.

#include <cstdint>
#include <string>
#include <string_view>

namespace hindsight {

std::string duration_text(double nanoseconds);
std::string bytes_text(double bytes);
std::string count_text(double count);

// 0.25 is "25.0%".
std::string percent_text(double fraction);

// 1.25 is "+25.0%".
std::string ratio_text(double ratio);

// "1 run", "2 runs".
std::string counted(int64_t count, std::string_view noun);

}  // namespace hindsight
