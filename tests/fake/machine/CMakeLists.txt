# Each has a folder of its own, so that a test chooses which ones the loader finds.
add_library(fake-nvml SHARED fake_nvml.cpp)
set_target_properties(fake-nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nvml)
target_compile_options(fake-nvml PRIVATE -O1)

add_library(sick-driver SHARED sick_driver.cpp)
set_target_properties(sick-driver PROPERTIES
  OUTPUT_NAME cuda VERSION 550.54.15 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sick)

set(HINDSIGHT_NVML_INCLUDE_DIR "" CACHE PATH "A folder with nvml.h, 13.0 or later, to check our declarations against")
if(HINDSIGHT_NVML_INCLUDE_DIR)
  add_library(nvml-abi-check OBJECT nvml_abi_check.cpp)
  target_include_directories(nvml-abi-check SYSTEM PRIVATE ${HINDSIGHT_NVML_INCLUDE_DIR})
  target_compile_options(nvml-abi-check PRIVATE -Wno-deprecated-declarations)
endif()
