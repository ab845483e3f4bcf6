set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/formats/capture.pb.cc ${generated}/formats/capture.pb.h
  COMMAND ${PROTOC} --cpp_out=${generated} -I${PROJECT_SOURCE_DIR} formats/capture.proto
  DEPENDS capture.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_source_files_properties(${generated}/formats/capture.pb.cc PROPERTIES COMPILE_OPTIONS -w)

# Batches and the capture writer: all that the target machine needs.
add_library(hindsight_formats STATIC
  ${generated}/formats/capture.pb.cc
  batch.cpp
  bounded_parse.cpp
  cuda_names.cpp
  definitions.cpp
  facts.cpp
  file.cpp
  hash.cpp
  host_files.cpp
  machine_text.cpp
  privacy.cpp
  programs.cpp
  terminal.cpp
  variable_dumps.cpp
  hind/column_codec.cpp
  hind/definitions_codec.cpp
  hind/expansion_budget.cpp
  hind/marker.cpp
  hind/reader.cpp
  hind/segment_decoder.cpp
  hind/segment_encoder.cpp
  hind/writer.cpp)
target_include_directories(hindsight_formats PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(hindsight_formats SYSTEM PUBLIC ${generated})
target_compile_definitions(hindsight_formats PUBLIC HINDSIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(hindsight_formats
  PUBLIC hindsight::protobuf hindsight::robin_map
  PRIVATE hindsight::xxhash hindsight::zstd)

if(HINDSIGHT_TARGET_ONLY)
  return()
endif()

# Runs a source into sinks on every core.
add_library(hindsight_pump STATIC pump.cpp)
target_link_libraries(hindsight_pump PUBLIC hindsight_formats TBB::tbb)
