# Validates the compiler, and sets the language standard and the flags of every target.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "askwhen requires GCC 16 or later, but ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to the path of g++ 16, or use ./run, "
    "which installs it.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# The wheel, the installed library and the benchmarks all use these flags. The dynamic cost model lets -O2 vectorize
# loops whose trip count is unknown at compile time.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -fvect-cost-model=dynamic -DNDEBUG")

add_compile_options(-Wall -Wextra -Wpedantic -fno-math-errno)
if(NOT ASKWHEN_BATCH)
  # In a unity build, -Wshadow reports a local variable of one file that has the name of a constant in another.
  add_compile_options(-Wshadow)
endif()
if(ASKWHEN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # Sanitizer instrumentation causes false -Wmaybe-uninitialized reports on std::optional.
  add_compile_options(-Wno-maybe-uninitialized)
  add_link_options(-fsanitize=address,undefined)
endif()
