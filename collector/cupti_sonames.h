#pragma once

#include <array>

namespace hindsight {

struct CuptiSoname {
  const char* name;
  int oldest_driver;  // As cuDriverGetVersion counts.
};

// Newest first. An older CUPTI works with a newer driver, but not the reverse.
inline constexpr std::array<CuptiSoname, 3> kCuptiSonames{
    {{"libcupti.so.13", 13000}, {"libcupti.so.12", 12000}, {"libcupti.so.11.8", 11000}}};

}  // namespace hindsight
