# Builds the C++ tests and the benchmark driver, and registers the C++ tests and the pytest suites with CTest.
include(GoogleTest)
include(ProcessorCount)
find_package(Eigen3 REQUIRED)
find_package(GTest REQUIRED)

file(GLOB_RECURSE bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(askwhen_bench EXCLUDE_FROM_ALL ${bench_sources})
target_include_directories(askwhen_bench PRIVATE bench)
target_link_libraries(askwhen_bench PRIVATE askwhen Eigen3::Eigen)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
add_executable(askwhen_tests ${test_sources})
target_include_directories(askwhen_tests PRIVATE src tests/cpp)
target_compile_definitions(askwhen_tests PRIVATE ASKWHEN_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
# The library dominates the tests' run time, and the test code compiles three times faster at -O0.
target_compile_options(askwhen_tests PRIVATE -O0)
target_link_libraries(askwhen_tests PRIVATE
  askwhen ${linked_libraries} askwhen_header_libraries Eigen3::Eigen GTest::gmock GTest::gtest_main)
configure_unity_build(askwhen_tests)
# The DISABLED_ tests are long measurements that run only on demand.
gtest_discover_tests(askwhen_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-*DISABLED_*" NO_PRETTY_VALUES
  PROPERTIES LABELS cpp)

# Registers tests/`suite`, to run on `worker_count` processes in the environment of `section` in tools/pins.ini.
function(add_pytest_suite suite section worker_count)
  if(worker_count GREATER 1)
    set(parallel_options --numprocesses ${worker_count})
  endif()
  add_test(NAME pytest.${suite} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND "${Python3_EXECUTABLE}" tools/environment.py ${section} --python -m pytest -q ${parallel_options} tests/${suite})
  set_tests_properties(pytest.${suite} PROPERTIES LABELS pytest PROCESSORS ${worker_count}
    ENVIRONMENT "ASKWHEN=$<TARGET_FILE:askwhen_cli>;OMP_NUM_THREADS=1")
endfunction()

ProcessorCount(processor_count)
add_pytest_suite(python package ${processor_count})
# The remaining suites load the module or test no native code, so the sanitized build omits them.
if(ASKWHEN_PYTHON)
  add_pytest_suite(package package ${processor_count})
  add_pytest_suite(browser browser 1)
  add_pytest_suite(tools package 1)
endif()
