# With ASKWHEN_BATCH, compiles each source directory of `target` as one translation unit, so that shared headers are
# parsed once. File-private names must therefore be unique within a directory. tools/tidy.py uses the same grouping.
function(configure_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ASKWHEN_BATCH} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # A Highway kernel includes itself once per instruction set, so it needs a separate translation unit.
    file(STRINGS "${source}" is_highway_kernel REGEX "#define HWY_TARGET_INCLUDE")
    if(NOT is_highway_kernel)
      cmake_path(GET source PARENT_PATH directory)
      cmake_path(RELATIVE_PATH directory BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
      string(MAKE_C_IDENTIFIER "${directory}" unity_group)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${unity_group})
    endif()
  endforeach()
endfunction()
