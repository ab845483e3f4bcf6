add_library(hindsight_converters STATIC
  byte_stream.cpp
  input_file.cpp
  inputs.cpp
  registry.cpp
  temporary_file.cpp)
target_link_libraries(hindsight_converters
  PUBLIC hindsight_pump
  PRIVATE fmt::fmt PkgConfig::isal PkgConfig::zstd)
