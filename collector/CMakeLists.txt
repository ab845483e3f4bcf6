# Only the toolkit's headers are used. CUPTI itself is loaded while recording.
find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()

add_library(hindsight-inject MODULE
  inject/cuda.cpp
  inject/lane.cpp
  inject/nvtx.cpp
  inject/nvtx_names.cpp
  inject/process_log.cpp
  inject/spool_writer.cpp)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/inject/exports.map)
set_target_properties(hindsight-inject PROPERTIES CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
target_include_directories(hindsight-inject PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hindsight-inject PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hindsight-inject PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
link_runtime_statically(hindsight-inject)

add_subdirectory(machine)

add_executable(hindsight-collect
  inject/lane.cpp
  inject/spool_writer.cpp
  launcher/capture_file.cpp
  launcher/capture_output.cpp
  launcher/capture_survey.cpp
  launcher/checkpoint.cpp
  launcher/child.cpp
  launcher/cuda_libraries.cpp
  launcher/cupti_search.cpp
  launcher/file_syncer.cpp
  launcher/gpu_support.cpp
  launcher/linux_host.cpp
  launcher/main.cpp
  launcher/nvtx_decoder.cpp
  launcher/out_of_memory.cpp
  launcher/output_lines.cpp
  launcher/output_name.cpp
  launcher/output_relay.cpp
  launcher/process_decoder.cpp
  launcher/record.cpp
  launcher/record_command.cpp
  launcher/recorder.cpp
  launcher/recover.cpp
  launcher/recover_command.cpp
  launcher/run_facts.cpp
  launcher/spool_folder.cpp
  launcher/spool_place.cpp
  launcher/spool_reader.cpp
  launcher/stall_watch.cpp
  launcher/standing_facts.cpp
  launcher/terminal_mirror.cpp
  launcher/timeline.cpp
  launcher/triggers.cpp
  launcher/window.cpp
  tables.cpp)
target_link_libraries(hindsight-collect PRIVATE hindsight_machine hindsight::cli11 hindsight::rapidjson Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(hindsight-collect PRIVATE
  HINDSIGHT_INJECTED_LIBRARY="$<TARGET_FILE_NAME:hindsight-inject>")
link_runtime_statically(hindsight-collect)
add_dependencies(hindsight-collect hindsight-inject)
add_subdirectory(bundle)
add_subdirectory(doctor)

if(CUDAToolkit_FOUND AND CUPTI_INCLUDE_DIR)
  add_library(hindsight_cupti_headers INTERFACE)
  target_include_directories(hindsight_cupti_headers SYSTEM INTERFACE ${CUPTI_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(hindsight_cupti_headers INTERFACE HINDSIGHT_HAS_CUPTI)
  target_link_libraries(hindsight-inject PRIVATE hindsight_cupti_headers)
  target_link_libraries(hindsight-collect PRIVATE hindsight_cupti_headers)
  target_sources(hindsight-inject PRIVATE
    inject/cuda_libraries.cpp
    inject/cuda_worker.cpp
    inject/cupti_area.cpp
    inject/cupti_buffers.cpp
    inject/cupti_calls.cpp
    inject/cupti_kinds.cpp
    inject/cupti_library.cpp
    inject/cupti_names.cpp
    inject/cupti_tracing.cpp)
  target_sources(hindsight-collect PRIVATE launcher/cupti_decoder.cpp launcher/cupti_descriptions.cpp launcher/cupti_held.cpp)
else()
  message(STATUS "No CUDA Toolkit 12 or later with CUPTI: `hindsight record` will record NVTX only")
endif()
add_subdirectory(counters)
