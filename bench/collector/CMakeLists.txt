add_executable(nvtx-cost nvtx_cost.cpp)
set_target_properties(nvtx-cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_include_directories(nvtx-cost PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(nvtx-cost PRIVATE hindsight_nvtx)
