# The module askwhen._core. Outside a wheel it is laid out as a package under python/ in the build folder.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB nanobind_folders LIST_DIRECTORIES true
  "${highs_DIR}/../../python3.*/site-packages/nanobind/cmake")
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folders})

file(GLOB binding_sources CONFIGURE_DEPENDS python/bindings/*.cpp)
nanobind_add_module(_core NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
target_compile_options(nanobind-static PRIVATE -w)
target_compile_definitions(_core PRIVATE ASKWHEN_VERSION="${PROJECT_VERSION}")
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE askwhen)
batch_by_folder(_core)

if(NOT SKBUILD)
  set(package_folder "${PROJECT_BINARY_DIR}/python/askwhen")
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package_folder}")
  file(MAKE_DIRECTORY "${package_folder}")
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/python/askwhen" python/askwhen/*.py*)
  foreach(file IN LISTS package_files)
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python/askwhen/${file}" "${package_folder}/${file}" SYMBOLIC)
  endforeach()
endif()
