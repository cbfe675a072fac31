#include "problem/simplex.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>
#include <utility>

#include "math/random.h"
#include "problem/cost_scaling.h"

namespace askwhen {
namespace {

/// A warm start depends on earlier calls, so its error must be too small to affect which reduced costs are ties.
constexpr double max_warm_start_error = Tableau::tie_tolerance / 20;
/// A cold start is deterministic, so its error only has to be small enough to certify optimality.
constexpr double max_cold_start_error = Tableau::tie_tolerance * 10;

// These limits bound the time spent on a program that is too large to enumerate.
constexpr std::size_t max_enumeration_dimension = 64;
constexpr std::size_t max_basis_count = 4000;
constexpr std::size_t max_vertex_count = 500;

}  // namespace

SimplexSolver::SimplexSolver(const MixedIntegerProgram& program, VectorView feasible_solution)
    : polytope_(program), initial_tableau_(polytope_, feasible_solution) {
  // Random costs have a unique optimum almost surely. The sign of each cost directs its variable to a finite bound.
  Random random(0);
  for (const MixedIntegerProgram::Variable& variable : program.variables) {
    tie_breaking_costs_.push_back(random.draw_uniform(1, 2) * (std::isinf(variable.lower_bound) ? -1 : 1));
  }
  Tableau tableau = initial_tableau_;
  if (tableau.minimize_cost(tie_breaking_costs_, tie_breaking_costs_) &&
      polytope_.recompute_vertex(tableau.get_point())) {
    initial_tableau_ = std::move(tableau);
  }
}

Tableau SimplexSolver::acquire_tableau() const {
  const std::scoped_lock lock(pool_mutex_);
  if (tableau_pool_.empty()) return initial_tableau_;
  Tableau tableau = std::move(tableau_pool_.back());
  tableau_pool_.pop_back();
  return tableau;
}

bool SimplexSolver::minimize_cost(VectorView costs, std::span<double> solution) const {
  const Vector normalized_costs = normalize_costs(costs);
  Tableau tableau = acquire_tableau();
  const auto solve_within_error = [&](double max_error) {
    const auto error = tableau.minimize_cost(normalized_costs, tie_breaking_costs_);
    return error && *error <= max_error;
  };
  if (!solve_within_error(max_warm_start_error) || polytope_.has_ambiguous_active_set(tableau.get_point()) ||
      !polytope_.recompute_vertex(tableau.get_point())) {
    tableau = initial_tableau_;
    if (!solve_within_error(max_cold_start_error) || !polytope_.recompute_vertex(tableau.get_point())) return false;
  }
  std::ranges::copy(VectorView(tableau.get_point()).first(solution.size()), solution.begin());
  const std::scoped_lock lock(pool_mutex_);
  tableau_pool_.push_back(std::move(tableau));
  return true;
}

void SimplexSolver::recompute_vertex(std::span<double> solution) const {
  Vector point = polytope_.make_point(solution);
  if (polytope_.recompute_vertex(point)) std::ranges::copy(VectorView(point).first(solution.size()), solution.begin());
}

// Every vertex is reachable by simplex steps from any feasible basis, so a breadth-first search over the feasible bases
// visits all vertices.
std::optional<Matrix> SimplexSolver::enumerate_vertices() const {
  if (polytope_.lower_bounds.size() > max_enumeration_dimension || initial_tableau_.get_basis_status().contains('?'))
    return {};
  std::set<Vector> vertices;
  std::unordered_set<std::string> visited_bases = {initial_tableau_.get_basis_status()};
  for (std::vector<Tableau> frontier = {initial_tableau_}; !frontier.empty();) {
    for (Tableau& tableau : std::exchange(frontier, {})) {
      if (!polytope_.recompute_vertex(tableau.get_point())) return {};
      const VectorView vertex = VectorView(tableau.get_point()).first(polytope_.get_variable_count());
      vertices.emplace(vertex.begin(), vertex.end());
      for (const Tableau::Step& step : tableau.enumerate_steps()) {
        Tableau neighbor = tableau;
        neighbor.apply_step(step);
        if (visited_bases.insert(neighbor.get_basis_status()).second) frontier.push_back(std::move(neighbor));
      }
      if (visited_bases.size() > max_basis_count || vertices.size() > max_vertex_count) return {};
    }
  }
  Matrix vertex_matrix;
  for (const Vector& vertex : vertices) vertex_matrix.append_row(vertex);
  return vertex_matrix;
}

}  // namespace askwhen
