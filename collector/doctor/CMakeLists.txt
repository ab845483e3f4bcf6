# The checks call the launcher's own searches, so they are built into it.
set(sources
  doctor.cpp
  doctor_command.cpp
  driver_checks.cpp
  executable.cpp
  host_checks.cpp
  program_checks.cpp
  render.cpp
  tracing_checks.cpp
  trials.cpp)
target_sources(hindsight-collect PRIVATE ${sources})
target_link_libraries(hindsight-collect PRIVATE hindsight::rapidjson)
set_source_files_properties(${sources} TARGET_DIRECTORY hindsight-collect PROPERTIES COMPILE_OPTIONS -O1)
