include(${PROJECT_SOURCE_DIR}/cmake/Gui.cmake)
if(NOT TARGET hindsight::imgui)
  message(NOTICE "hindsight-view is not built: the viewer's packages in scripts/packages.txt are missing.")
  return()
endif()

# What a panel builds on.
add_library(hindsight_gui STATIC
  job.cpp
  platform/compat.cpp
  platform/probe.cpp
  platform/window.cpp
  theme.cpp
  widgets/text.cpp)
target_compile_definitions(hindsight_gui PRIVATE GL_GLEXT_PROTOTYPES)
target_link_libraries(hindsight_gui
  PUBLIC hindsight::imgui hindsight_converters hindsight_output fmt::fmt
  PRIVATE hindsight::rapidjson PkgConfig::fontconfig PkgConfig::gl PkgConfig::glfw PkgConfig::stb)

add_subdirectory(timeline)

file(GLOB panels CONFIGURE_DEPENDS panels/*.cpp)
add_executable(hindsight-view
  app.cpp
  loading.cpp
  main.cpp
  settings.cpp
  shortcuts.cpp
  workspace.cpp
  ${panels}
  widgets/document_view.cpp
  widgets/errands.cpp
  widgets/file_dialog.cpp
  widgets/layout.cpp
  widgets/plot.cpp
  widgets/table_export.cpp
  widgets/table_order.cpp
  widgets/table_view.cpp)
# The panels do little work themselves, and build in half the time.
target_compile_options(hindsight-view PRIVATE -O1)
target_link_libraries(hindsight-view PRIVATE hindsight_diff hindsight_front hindsight_timeline hindsight::cli11 hindsight::rapidjson)
