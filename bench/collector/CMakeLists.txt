set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
include_directories(${PROJECT_SOURCE_DIR})

add_executable(nvtx-cost nvtx_cost.cpp)
target_link_libraries(nvtx-cost PRIVATE hindsight_nvtx)

add_executable(nvtx-churn nvtx_churn.cpp)
target_link_libraries(nvtx-churn PRIVATE hindsight_nvtx)

if(BUILD_TESTING AND TARGET hindsight_cupti_headers)
  add_executable(simulated-launches simulated_launches.cpp)
  target_link_libraries(simulated-launches PRIVATE fake-driver)
endif()
