#pragma once

#include <functional>
#include <string>

#include "askwhen/matrix.h"
#include "askwhen/problem.h"

// The C++ side of the benchmarks. `drive` in harness.py runs a case in a directory that contains the input files.
namespace askwhen::bench {

/// Registers `run_case` under `name`. Define an instance at namespace scope to add a benchmark case.
struct Case {
  Case(const std::string& name, std::function<void()> run_case);
};

/// Reads the array that was passed to `drive` as the keyword argument `name`.
Matrix read_matrix(const std::string& name);
/// Creates the problem defined in task.toml, with `label_count` label columns y_0, y_1, ...
ProblemPointer read_problem(std::size_t label_count);

/// Writes an output array, which `drive` returns under the key `name`.
void write_result(const std::string& name, const Matrix& matrix);
void write_result(const std::string& name, double number);

/// Returns the CPU time per call of `function`, minimized over several repetitions. Each repetition calls `function`
/// until a minimum duration has elapsed.
double measure_min_cpu_seconds(const std::function<void()>& function);

}  // namespace askwhen::bench
