set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
configure_file(run run COPYONLY)

add_executable(gpu-check check_capture.cpp)
target_link_libraries(gpu-check PRIVATE hindsight_formats)
add_custom_command(TARGET gpu-check POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:gpu-check> -DCUPTI=${CUPTI_LIBRARY}
    -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/lib -P ${CMAKE_CURRENT_SOURCE_DIR}/copy_libraries.cmake)

add_test(NAME gpu COMMAND ${CMAKE_CURRENT_BINARY_DIR}/run)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
