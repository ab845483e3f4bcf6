add_library(hindsight_machine STATIC
  driver_files.cpp
  fault_notes.cpp
  gpu_description.cpp
  gpu_sampler.cpp
  gpu_watch.cpp
  host_description.cpp
  host_sampler.cpp
  kernel_log.cpp
  monitor.cpp
  nvml.cpp
  probe.cpp
  system_files.cpp)
# This code runs once a second at most.
target_compile_options(hindsight_machine PRIVATE -O1)
target_link_libraries(hindsight_machine PUBLIC hindsight_formats hindsight::rapidjson PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
