# The checks call the launcher's own searches, so they are built into it.
target_sources(hindsight-collect PRIVATE
  doctor.cpp
  doctor_command.cpp
  driver_checks.cpp
  executable.cpp
  host_checks.cpp
  program_checks.cpp
  render.cpp
  tracing_checks.cpp
  trials.cpp)
