set(shared entry.cpp host.cpp plan.cpp request.cpp)
target_sources(hindsight-collect PRIVATE
  ${shared}
  counter_decoder.cpp
  counters_command.cpp
  evaluation.cpp
  listing.cpp
  recording.cpp
  reevaluation.cpp)

if(NOT TARGET hindsight_cupti_headers)
  return()
endif()
target_sources(hindsight-inject PRIVATE
  ${shared}
  ${PROJECT_SOURCE_DIR}/formats/hash.cpp
  ${PROJECT_SOURCE_DIR}/formats/machine_text.cpp
  ../inject/counter_log.cpp
  ../inject/counters.cpp)
target_link_libraries(hindsight-inject PRIVATE hindsight::xxhash)

if(EXISTS ${CUPTI_INCLUDE_DIR}/cupti_range_profiler.h)
  target_compile_definitions(hindsight_cupti_headers INTERFACE HINDSIGHT_HAS_COUNTERS)
  target_sources(hindsight-inject PRIVATE
    ../inject/counter_kernels.cpp
    ../inject/counter_launches.cpp
    ../inject/counter_sampling.cpp)
else()
  message(STATUS "The CUDA Toolkit has no range profiler: `hindsight record` will record no hardware counters")
endif()
