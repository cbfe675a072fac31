#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/problem.h"
#include "base/format.h"
#include "problem/highs_solver.h"
#include "problem/program.h"
#include "problem/simplex.h"
#include "problem/solve_timer.h"
#include "problem/vertex_list.h"

namespace askwhen::problems {
namespace {

/// An error message lists at most this many variable names, so that it stays readable for a large program.
constexpr std::size_t max_reported_variable_count = 12;
/// A value of the LP relaxation within this distance of an integer is treated as that integer.
constexpr double integrality_tolerance = 1e-11;

std::vector<std::string> get_variable_names(std::span<const MixedIntegerProgram::Variable> variables) {
  return variables | std::views::transform(&MixedIntegerProgram::Variable::name) | std::ranges::to<std::vector>();
}

[[noreturn]] void reject_label_column(const MixedIntegerProgram& program, const std::string& label_column) {
  const std::size_t name_count = std::min(max_reported_variable_count, program.variables.size());
  throw InputError(
      std::format("{}: no variable is named '{}'; every label column must match a variable. The variables are {}{}",
                  program.name, label_column, join(get_variable_names({program.variables.data(), name_count}), ", "),
                  name_count < program.variables.size() ? ", ..." : ""));
}

/// Sorts `program.variables` into solution order: `label_columns` first, then the auxiliary variables in file order.
void reorder_variables(MixedIntegerProgram& program, const std::vector<std::string>& label_columns) {
  std::unordered_map<std::string, std::size_t> index_by_name;
  for (std::size_t j = 0; j < program.variables.size(); ++j) index_by_name.emplace(program.variables[j].name, j);
  std::vector<bool> is_label_variable(program.variables.size());
  std::vector<MixedIntegerProgram::Variable> ordered_variables;
  for (const std::string& label_column : label_columns) {
    const auto iterator = index_by_name.find(label_column);
    if (iterator == index_by_name.end()) reject_label_column(program, label_column);
    const std::size_t index = iterator->second;
    if (is_label_variable[index]) throw InputError(std::format("duplicate label column '{}'", label_column));
    is_label_variable[index] = true;
    ordered_variables.push_back(program.variables[index]);
  }
  for (std::size_t j = 0; j < is_label_variable.size(); ++j) {
    if (!is_label_variable[j]) ordered_variables.push_back(program.variables[j]);
  }
  program.variables = std::move(ordered_variables);
}

/// Predicted costs can have any sign, so the first `label_column_count` variables must be bounded in both directions.
/// A feasible integer program has the same recession cone as its LP relaxation, so only the relaxation is solved.
void validate_label_variable_bounds(const MixedIntegerProgram& program, std::size_t label_column_count) {
  const HighsSolver relaxation(program.make_relaxation());
  Vector point(program.variables.size());
  const auto is_bounded = [&](const Vector& costs) {
    return relaxation.minimize_cost(costs, point) == HighsSolver::Status::optimal;
  };
  // One solve checks all variables with exactly one infinite bound: if any is unbounded, so is their signed sum.
  Vector one_sided_costs(point.size());
  for (std::size_t j = 0; j < label_column_count; ++j) {
    one_sided_costs[j] =
        (std::isinf(program.variables[j].lower_bound) ? 1 : 0) - (std::isinf(program.variables[j].upper_bound) ? 1 : 0);
  }
  const bool is_sum_bounded = is_bounded(one_sided_costs);
  for (std::size_t j = 0; j < label_column_count; ++j) {
    if (is_sum_bounded && one_sided_costs[j] != 0) continue;
    const MixedIntegerProgram::Variable& variable = program.variables[j];
    for (const double bound : {variable.upper_bound, variable.lower_bound}) {
      if (!std::isinf(bound)) continue;
      Vector costs(point.size());
      costs[j] = bound > 0 ? -1 : 1;
      if (is_bounded(costs)) continue;
      throw InputError(
          std::format("{}: the program is unbounded for some costs, because '{}' is unbounded {}; add {} bound",
                      program.name, variable.name, bound > 0 ? "above" : "below", bound > 0 ? "an upper" : "a lower"));
    }
  }
}

/// Uses the first applicable method: a scan of the enumerated solutions, the dense simplex method, or HiGHS.
class LinearProgram final : public Problem {
 public:
  LinearProgram(const MixedIntegerProgram& program, std::size_t label_column_count, double time_limit)
      : Problem(Form::polytope, program.sense, label_column_count),
        program_(program),
        time_limit_(time_limit),
        highs_(program) {
    const SolveTimer timer(program_.name, time_limit_);
    for (const MixedIntegerProgram::Variable& variable : std::span(program.variables).subspan(label_column_count)) {
      auxiliary_names_.push_back(variable.name);
      auxiliary_coefficients_.push_back(variable.objective_coefficient);
      auxiliary_costs_.push_back(get_sign() * variable.objective_coefficient);
    }
    Vector point(program.variables.size());
    validate_status(highs_.minimize_cost(Vector(point.size()), point));
    const Vector feasible_solution = point;
    validate_label_variable_bounds(program, label_column_count);
    // The label variables are bounded, so only the auxiliary costs can make the objective unbounded.
    validate_status(HighsSolver(program.make_relaxation())
                        .minimize_cost(append_auxiliary_costs(Vector(label_column_count)), point));
    for (std::size_t j = 0; j < point.size(); ++j) {
      if (program.variables[j].is_integer) integer_indices_.push_back(j);
    }
    auto points = enumerate_feasible_points(program);
    if (!points && Polytope::supports_program(program)) {
      simplex_.emplace(program, feasible_solution);
      if (integer_indices_.empty()) points = simplex_->enumerate_vertices();
    }
    for (std::size_t i = 0; points && i < points->get_row_count(); ++i) {
      if (!is_feasible(points->get_row(i))) points.reset();
    }
    if (points) vertex_list_.emplace(std::move(*points), auxiliary_costs_);
  }

  std::span<const std::string> get_auxiliary_variables() const override { return auxiliary_names_; }
  VectorView get_auxiliary_coefficients() const override { return auxiliary_coefficients_; }
  const Matrix* get_vertices() const override { return vertex_list_ ? &vertex_list_->get_vertices() : nullptr; }

  std::string describe_program() const override {
    const std::size_t constraint_count = program_.constraint_lower_bounds.size();
    return std::format("{}, {} variable{} ({} integer), {} constraint{}",
                       get_sense() == Sense::min ? "minimize" : "maximize", program_.variables.size(),
                       program_.variables.size() == 1 ? "" : "s", integer_indices_.size(), constraint_count,
                       constraint_count == 1 ? "" : "s");
  }

 protected:
  void minimise(VectorView costs, std::span<double> solution) const override {
    if (vertex_list_) {
      std::ranges::copy(vertex_list_->find_min_cost_vertex(costs), solution.begin());
      return;
    }
    const SolveTimer timer(program_.name, time_limit_);
    const Vector variable_costs = append_auxiliary_costs(costs);
    if (simplex_ && simplex_->minimize_cost(variable_costs, solution) && round_integer_variables(solution) &&
        is_feasible(solution))
      return;
    validate_status(highs_.minimize_cost(variable_costs, solution));
    if (!simplex_ || !integer_indices_.empty()) return;
    Vector vertex(solution.begin(), solution.end());
    simplex_->recompute_vertex(vertex);
    if (is_feasible(vertex)) std::ranges::copy(vertex, solution.begin());
  }

  void minimise_rows(const Matrix& costs, Matrix& solutions) const override {
    if (vertex_list_) {
      vertex_list_->find_min_cost_vertex(costs, solutions);
    } else {
      Problem::minimise_rows(costs, solutions);
    }
  }

 private:
  /// The simplex method and the enumerations satisfy the bounds of the variables by construction.
  bool is_feasible(VectorView solution) const { return !program_.find_violated_constraint(solution); }

  /// Returns false if an integer variable is fractional in `solution`. Otherwise the optimum of the LP relaxation is
  /// also optimal for the integer program.
  bool round_integer_variables(std::span<double> solution) const {
    for (const std::size_t j : integer_indices_) {
      const double rounded_value = std::round(solution[j]) + 0.0;
      if (std::abs(solution[j] - rounded_value) > integrality_tolerance) return false;
      solution[j] = rounded_value;
    }
    return true;
  }

  Vector append_auxiliary_costs(VectorView costs) const {
    Vector variable_costs(costs.size() + auxiliary_costs_.size());
    std::ranges::copy(auxiliary_costs_, std::ranges::copy(costs, variable_costs.begin()).out);
    return variable_costs;
  }

  void validate_status(HighsSolver::Status status) const {
    if (status == HighsSolver::Status::infeasible) {
      throw InputError(std::format("{}: the program is infeasible; relax a constraint or a bound", program_.name));
    }
    if (status == HighsSolver::Status::unbounded) {
      throw InputError(
          std::format("{}: the program is unbounded; bound the variables in its objective", program_.name));
    }
  }

  MixedIntegerProgram program_;
  double time_limit_;
  HighsSolver highs_;
  std::vector<std::string> auxiliary_names_;
  Vector auxiliary_coefficients_;
  Vector auxiliary_costs_;  ///< Equals `auxiliary_coefficients_` multiplied by `get_sign()`.
  std::vector<std::size_t> integer_indices_;
  std::optional<SimplexSolver> simplex_;
  std::optional<VertexList> vertex_list_;
};

}  // namespace

std::vector<std::string> read_variable_names(const ProgramFile& file) {
  return get_variable_names(read_program(file).variables);
}

ProblemPointer linear_program(const ProgramFile& file, const std::vector<std::string>& label_columns,
                              std::optional<Sense> sense, double time_limit) {
  MixedIntegerProgram program = read_program(file);
  program.sense = sense.value_or(program.sense);
  reorder_variables(program, label_columns);
  program.scale_constraints();
  return std::make_shared<LinearProgram>(program, label_columns.size(), time_limit);
}

}  // namespace askwhen::problems
