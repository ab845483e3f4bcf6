target_sources(hindsight_converters PRIVATE
  addresses.cpp
  blobs.cpp
  known_words.cpp
  paths.cpp
  pseudonyms.cpp
  redacting_sink.cpp
  related_names.cpp
  roles.cpp
  scanner.cpp
  survey.cpp
  text_redactor.cpp)
target_link_libraries(hindsight_converters PRIVATE PkgConfig::re2 PkgConfig::sodium)
