# The sources of one folder instantiate much the same templates, so compiling them as one unit halves a clean build.
# A name that is local to a file must therefore be unique in its folder.

option(HINDSIGHT_UNITY "Compile most folders as one unit each. Turn it off for quicker rebuilds after small edits." ON)

# In a large unit GCC stops inlining comparisons of text, which costs these folders' loops up to a third more time.
set(hot_folders formats collector/launcher converters/importers/chrome_trace converters/importers/logs
  analyzer/logs cli/exports/traces)

function(unite_folders target)
  if(NOT HINDSIGHT_UNITY OR NOT TARGET ${target})
    return()
  endif()
  get_target_property(home ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(folder IN_LIST hot_folders)
      continue()
    endif()
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes every included source for a header.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
endfunction()

foreach(target hindsight_formats hindsight-collect hindsight_converters hindsight_analyzer hindsight_diff
        hindsight_output hindsight_html hindsight hindsight_gui hindsight_timeline hindsight-view unit-tests)
  unite_folders(${target})
endforeach()
