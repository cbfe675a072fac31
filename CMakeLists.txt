cmake_minimum_required(VERSION 4.4)
project(askwhen VERSION 0.1.0 LANGUAGES CXX)

option(ASKWHEN_TESTS "Build the tests" OFF)
option(ASKWHEN_PYTHON "Build the Python module" OFF)
option(ASKWHEN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
# Quicker from scratch. Without it, a missing #include is caught and little is rebuilt after an edit.
option(ASKWHEN_BATCH "Compile each folder as one unit" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Batches.cmake)
include(cmake/Libraries.cmake)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -fno-math-errno)
if(ASKWHEN_BATCH)
  # One file's locals would seem to shadow another's constants.
  add_compile_options(-Wno-shadow)
endif()
if(ASKWHEN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # With the sanitizers' code in the way, g++ loses track of which optionals are empty.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(askwhen STATIC ${core_sources})
add_library(askwhen::askwhen ALIAS askwhen)
target_compile_features(askwhen PUBLIC cxx_std_23)
target_include_directories(askwhen PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(askwhen PRIVATE $<BUILD_INTERFACE:askwhen_libraries>)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(askwhen_cli ${cli_sources})
set_target_properties(askwhen_cli PROPERTIES OUTPUT_NAME askwhen)
target_compile_definitions(askwhen_cli PRIVATE ASKWHEN_VERSION="${PROJECT_VERSION}")
target_include_directories(askwhen_cli PRIVATE src)
target_link_libraries(askwhen_cli PRIVATE askwhen askwhen_libraries reproc++)
# cpp-httplib is slow to optimise, and spends its time in system calls.
set_source_files_properties(cli/serve/http.cpp PROPERTIES COMPILE_OPTIONS -O1)

batch_by_folder(askwhen)
batch_by_folder(askwhen_cli)

if(ASKWHEN_PYTHON OR SKBUILD)
  include(cmake/Python.cmake)
endif()
if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
endif()

if(ASKWHEN_TESTS)
  file(GLOB_RECURSE bench_sources CONFIGURE_DEPENDS bench/*.cpp)
  add_executable(askwhen_bench EXCLUDE_FROM_ALL ${bench_sources})
  target_include_directories(askwhen_bench PRIVATE bench)
  target_link_libraries(askwhen_bench PRIVATE askwhen Eigen3::Eigen)

  find_package(GTest REQUIRED)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
  add_executable(askwhen_tests ${test_sources})
  target_include_directories(askwhen_tests PRIVATE src tests/cpp)
  target_compile_definitions(askwhen_tests PRIVATE ASKWHEN_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  # The tests' own code is not what takes their time, and compiles three times faster unoptimised.
  target_compile_options(askwhen_tests PRIVATE -O0)
  target_link_libraries(askwhen_tests PRIVATE askwhen askwhen_libraries GTest::gmock GTest::gtest_main)
  batch_by_folder(askwhen_tests)
endif()
