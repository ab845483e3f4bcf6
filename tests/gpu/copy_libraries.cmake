# Copies into FOLDER the libraries that a bare GPU machine lacks: those of PROGRAM, and CUPTI.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${PROGRAM} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc..)\\.so")
file(MAKE_DIRECTORY ${FOLDER})
if(CUPTI)
  file(GLOB sonames ${CUPTI}.[0-9][0-9])
endif()
foreach(library ${libraries} ${sonames})
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${FOLDER}/${name} ONLY_IF_DIFFERENT)
endforeach()
