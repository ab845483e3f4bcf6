find_package(GTest REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

# Programs that only tests run stay out of bin/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(dump-events support/dump_events.cpp)
target_link_libraries(dump-events PRIVATE hindsight_converters)
target_include_directories(dump-events SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

add_executable(kineto-tests unit/kineto_needs_test.cpp unit/kineto_splitter_test.cpp)
target_link_libraries(kineto-tests PRIVATE hindsight_converters GTest::gtest_main)
add_test(NAME kineto COMMAND kineto-tests)

add_test(NAME commands COMMAND ${PYTEST} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(commands PROPERTIES ENVIRONMENT "HINDSIGHT_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
