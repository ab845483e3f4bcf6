cmake_minimum_required(VERSION 3.22)
project(Hindsight VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(CTest)

add_subdirectory(formats)
add_subdirectory(converters)
add_subdirectory(collector)
add_subdirectory(samples)
add_subdirectory(bench/collector)
add_subdirectory(analyzer)
add_subdirectory(cli)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
