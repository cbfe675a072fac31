# Finds the dependencies. Defines the list linked_libraries and the target askwhen_header_libraries.

# This interpreter runs the scripts in tools/. Python.cmake selects the interpreter of the module separately.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Installs `section` of tools/pins.ini unless it is cached, and stores the prefix in `output_variable`.
function(install_environment section output_variable)
  execute_process(COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/environment.py" ${section}
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${output_variable} "${prefix}" PARENT_SCOPE)
endfunction()

# A wheel always bundles the pinned versions. Other builds fall back to them if the system has no HiGHS, which is the
# dependency that distributions most often omit.
if(NOT SKBUILD AND NOT ASKWHEN_PINNED_LIBRARIES)
  find_package(highs QUIET)
endif()
if(NOT highs_FOUND)
  # The choice is cached, because the next configure run finds the pinned HiGHS through the cached highs_DIR.
  set_property(CACHE ASKWHEN_PINNED_LIBRARIES PROPERTY VALUE ON)
  install_environment(libraries libraries_prefix)
  list(PREPEND CMAKE_PREFIX_PATH "${libraries_prefix}")
endif()

find_package(Threads REQUIRED)
find_package(hwy REQUIRED)
find_package(highs REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(utf8proc REQUIRED)
find_package(miniz REQUIRED)
find_package(EXPAT REQUIRED)
# glibc provides iconv, but a conda compiler includes GNU libiconv's header if that package is in the compiler's prefix.
get_filename_component(Iconv_ROOT "${CMAKE_CXX_COMPILER}/../.." ABSOLUTE)
find_package(Iconv REQUIRED)
# askwhenConfig.cmake.in finds the same packages for programs that link the static library.
set(linked_libraries Threads::Threads hwy::hwy highs::highs SQLite3::SQLite3 ZLIB::ZLIB utf8proc::utf8proc
  miniz::miniz EXPAT::EXPAT Iconv::Iconv)

find_package(nlohmann_json REQUIRED)
find_package(FastFloat REQUIRED)
find_package(tomlplusplus REQUIRED)
# Boost's CMake package is distributed only with its compiled libraries, and xxHash has no CMake package.
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(askwhen_header_libraries INTERFACE)
target_link_libraries(askwhen_header_libraries INTERFACE
  nlohmann_json::nlohmann_json FastFloat::fast_float tomlplusplus::tomlplusplus)
target_include_directories(askwhen_header_libraries SYSTEM INTERFACE "${BOOST_MATH_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_compile_definitions(askwhen_header_libraries INTERFACE XXH_INLINE_ALL)

# Only the command uses these. The CMake package of cpp-httplib would link OpenSSL, which the server does not use.
find_package(CLI11 REQUIRED)
find_package(reproc++ REQUIRED)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

if(ASKWHEN_PINNED_LIBRARIES AND ASKWHEN_TESTS)
  install_environment(tests tests_prefix)
  list(APPEND CMAKE_PREFIX_PATH "${tests_prefix}")
  set(Python_EXECUTABLE "${tests_prefix}/bin/python" CACHE FILEPATH "The interpreter that the module is built for")
endif()
