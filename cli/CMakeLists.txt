add_library(hindsight_output STATIC
  output/cells.cpp
  output/data_cells.cpp
  output/data_formats.cpp
  output/layout.cpp
  output/markdown.cpp
  output/plain_text.cpp
  output/short_names.cpp
  output/text.cpp)
target_include_directories(hindsight_output SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(hindsight_output
  PUBLIC hindsight_analyzer
  PRIVATE fmt::fmt PkgConfig::re2 PkgConfig::utf8proc TBB::tbb)

add_subdirectory(html)

# What the command line and the viewer share, beyond output.
add_library(hindsight_front STATIC log_lines.cpp messages.cpp quantities.cpp read_origins.cpp)
target_link_libraries(hindsight_front PUBLIC hindsight_analyzer hindsight_converters PRIVATE hindsight_output fmt::fmt)

file(GLOB exports CONFIGURE_DEPENDS exports/*.cpp)
add_executable(hindsight
  command.cpp
  diff_options.cpp
  filter_options.cpp
  main.cpp
  output_file.cpp
  reading.cpp
  commands/convert.cpp
  commands/diff.cpp
  commands/info.cpp
  commands/kernel.cpp
  commands/logs.cpp
  commands/report.cpp
  commands/sql.cpp
  commands/stats.cpp
  commands/summarize.cpp
  commands/trend.cpp
  ${exports}
  exports/tables/database.cpp
  exports/tables/lost_details.cpp
  exports/tables/partitions.cpp
  exports/tables/reading.cpp
  exports/tables/row_format.cpp
  exports/tables/text_files.cpp
  exports/traces/chrome.cpp
  exports/traces/chrome_metadata.cpp
  exports/traces/lanes.cpp
  exports/traces/layout.cpp
  exports/traces/perfetto.cpp
  exports/traces/rows.cpp
  exports/traces/trace_sink.cpp
  exports/traces/writer.cpp
  output/junit.cpp
  output/output.cpp)
# Option parsing is not worth the time that it takes to optimise.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(hindsight PRIVATE hindsight_converters hindsight_output hindsight::cli11 fmt::fmt)
target_link_libraries(hindsight PRIVATE hindsight_diff hindsight_front pugixml::pugixml)
target_link_libraries(hindsight PRIVATE hindsight_html SQLite::SQLite3 TBB::tbb)
