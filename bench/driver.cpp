#include "driver.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <limits>
#include <map>

#include "askwhen/item.h"
#include "askwhen/task.h"

namespace askwhen::bench {
namespace {

// harness.py times the peers with the same repetition count and minimum duration, and documents both.
constexpr int repetition_count = 3;
constexpr double min_repetition_seconds = 0.2;

std::map<std::string, std::function<void()>>& get_case_registry() {
  static std::map<std::string, std::function<void()>> registry;
  return registry;
}

double get_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

Case::Case(const std::string& name, std::function<void()> run_case) { get_case_registry()[name] = std::move(run_case); }

Matrix read_matrix(const std::string& name) {
  std::ifstream file(name + ".in", std::ios::binary);
  file.exceptions(std::ios::failbit);
  std::array<double, 2> shape{};
  file.read(reinterpret_cast<char*>(shape.data()), sizeof shape);
  Matrix matrix(static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1]));
  file.read(reinterpret_cast<char*>(matrix.get_elements().data()), std::ssize(std::as_bytes(matrix.get_elements())));
  return matrix;
}

ProblemPointer read_problem(std::size_t label_count) {
  return make_problem(read_task("task.toml").problem, Schema::numeric(0, label_count).labels);
}

void write_result(const std::string& name, const Matrix& matrix) {
  Vector cells{static_cast<double>(matrix.get_row_count()), static_cast<double>(matrix.get_column_count())};
  cells.insert(cells.end(), matrix.get_elements().begin(), matrix.get_elements().end());
  std::ofstream file(name + ".out", std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.write(reinterpret_cast<const char*>(cells.data()), std::ssize(std::as_bytes(VectorView(cells))));
}

void write_result(const std::string& name, double number) { write_result(name, Matrix(1, 1, number)); }

double measure_min_cpu_seconds(const std::function<void()>& function) {
  double min_seconds = std::numeric_limits<double>::infinity();
  for (int repetition = 0; repetition < repetition_count; ++repetition) {
    const double start_seconds = get_cpu_seconds();
    double elapsed_seconds = 0;
    int call_count = 0;
    for (; elapsed_seconds < min_repetition_seconds; elapsed_seconds = get_cpu_seconds() - start_seconds, ++call_count)
      function();
    min_seconds = std::min(min_seconds, elapsed_seconds / call_count);
  }
  return min_seconds;
}

}  // namespace askwhen::bench

int main(int argc, char** argv) {
  if (argc != 2 || !askwhen::bench::get_case_registry().contains(argv[1])) {
    std::fputs("Usage: askwhen_bench CASE. Invoked by ./run bench, which writes the input files.\n", stderr);
    return 2;
  }
  askwhen::bench::get_case_registry().at(argv[1])();
}
