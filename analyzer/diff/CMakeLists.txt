add_library(hindsight_diff STATIC
  alignment.cpp
  attribution.cpp
  budgets.cpp
  change_tables.cpp
  changes.cpp
  circumstances.cpp
  comparability.cpp
  diff.cpp
  diff_document.cpp
  early_stops.cpp
  evidence.cpp
  faults.cpp
  findings.cpp
  fleet.cpp
  gate.cpp
  gpu_state.cpp
  kernel_names.cpp
  logged_state.cpp
  matching.cpp
  places.cpp
  profile.cpp
  reservations.cpp
  side.cpp
  statistics.cpp
  step_pattern.cpp
  strata.cpp
  summarise.cpp
  summary_file.cpp
  totals.cpp
  trend.cpp)
target_link_libraries(hindsight_diff
  PUBLIC hindsight_analyzer
  PRIVATE fmt::fmt hindsight::rapidjson PkgConfig::re2)
