file(GLOB small_importers CONFIGURE_DEPENDS importers/*.cpp)
add_library(hindsight_converters STATIC
  byte_stream.cpp
  csv.cpp
  helper_program.cpp
  input_file.cpp
  inputs.cpp
  numeral.cpp
  sheet.cpp
  sqlite.cpp
  temporary_file.cpp
  text_stream.cpp
  exporters/capture.cpp
  exporters/destination.cpp
  exporters/gzip_member.cpp
  exporters/own_exports.cpp
  ${small_importers})
target_link_libraries(hindsight_converters
  PUBLIC hindsight_pump
  PRIVATE fmt::fmt PkgConfig::icu PkgConfig::isal PkgConfig::re2 hindsight::zstd SQLite::SQLite3)

add_subdirectory(importers/chrome_trace)
add_subdirectory(importers/logs)
add_subdirectory(importers/ncu)
add_subdirectory(importers/ncu_csv)
add_subdirectory(importers/nsys)
add_subdirectory(importers/nvprof)
add_subdirectory(importers/profiler_csv)
add_subdirectory(importers/state)
add_subdirectory(importers/telemetry)
add_subdirectory(redaction)
