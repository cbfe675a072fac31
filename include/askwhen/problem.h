#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/matrix.h"

namespace askwhen {

/// The direction of optimization: `min` if labels are costs, and `max` if they are gains.
enum class Sense : std::uint8_t { min, max };

/// The default limit on the duration of one solve, in seconds. A learner solves several times per item, so a slower
/// problem is rarely intended.
constexpr double default_time_limit = 30;

/// Reports that a solve exceeded its time limit. A learner that it interrupts may be partially updated.
class TimeLimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Maps predicted costs to a decision. To add a problem, derive from this class and override `minimise`.
///
/// A solution has one value per label column, followed by one value per element of `get_auxiliary_variables()`.
class Problem {
 public:
  /// The structure of the feasible set, which determines the loss function.
  enum class Form : std::uint8_t {
    regression,      ///< The decision is the prediction, and the loss is the squared error.
    classification,  ///< Labels are one-hot over the classes observed so far, and the decision is the argmax.
    polytope,        ///< Decisions are vertices, so they are piecewise constant in the costs.
    smooth,          ///< The feasible set has a curved boundary, so decisions vary smoothly with the costs.
  };

  /// Pass `std::nullopt` as `label_column_count` if the problem accepts any number of label columns.
  Problem(Form form, Sense sense, std::optional<std::size_t> label_column_count)
      : form_(form), sense_(sense), label_column_count_(label_column_count) {}
  virtual ~Problem() = default;

  /// Returns the structure of the feasible set.
  Form get_form() const { return form_; }
  /// Returns whether labels are classes, with the 0-1 loss.
  bool is_classification() const { return form_ == Form::classification; }
  /// Returns whether labels are regression targets, with the squared error as the loss.
  bool is_regression() const { return form_ == Form::regression; }
  /// Returns whether labels are objective coefficients, with the regret as the loss.
  bool is_optimization() const { return !is_classification() && !is_regression(); }
  /// Returns the direction of optimization.
  Sense get_sense() const { return sense_; }
  /// Returns the number of label columns, or `std::nullopt` if the problem accepts any number.
  std::optional<std::size_t> get_label_column_count() const { return label_column_count_; }
  /// Returns 1 for `Sense::min` and -1 for `Sense::max`, so that `get_sign() * objective` is always minimized.
  double get_sign() const { return sense_ == Sense::min ? 1 : -1; }

  /// Writes the optimal solution for `costs` to `solution`, which must not alias `costs`. Throws InputError if `costs`
  /// has the wrong length, contains a non-finite value, or makes the problem unbounded.
  void solve(VectorView costs, Vector& solution) const;
  /// Returns the optimal solution for `costs`.
  Vector solve(VectorView costs) const;
  /// Returns the optimal solution for each row of `costs`.
  Matrix solve(const Matrix& costs) const;
  /// Writes the optimal solution for each row of `costs` to `solutions`, which is resized and must not alias `costs`.
  void solve(const Matrix& costs, Matrix& solutions) const;

  /// Returns the objective value of `solution` at `costs`, including the terms of the auxiliary variables.
  double compute_objective(VectorView costs, VectorView solution) const;
  /// Returns the regret, 0-1 loss or squared error of `solution` when the label is `costs`. In classification the two
  /// lengths may differ, because new classes can appear, and a solution that selects no class has a loss of 1.
  double compute_loss(VectorView costs, VectorView solution) const;

  /// Returns the names of the auxiliary variables, which are the variables that have no label column.
  virtual std::span<const std::string> get_auxiliary_variables() const { return {}; }
  /// Returns the constant objective coefficient of each auxiliary variable.
  virtual VectorView get_auxiliary_coefficients() const { return {}; }

  /// Returns a matrix with a row for every solution that `solve` can return, or null if the solutions are not
  /// enumerated. With general integer variables, the matrix also contains the feasible points that are not vertices.
  virtual const Matrix* get_vertices() const { return nullptr; }
  /// Returns whether the feasible set consists of all subsets of k label columns, for a fixed k.
  virtual bool is_top_k_selection() const { return false; }
  /// Returns whether decisions are piecewise constant in the costs, so that two decisions can tie.
  bool has_vertices() const { return form_ == Form::classification || form_ == Form::polytope; }
  /// Returns the sense and the numbers of variables and constraints of a program that was read from a file, or else an
  /// empty string.
  virtual std::string describe_program() const { return {}; }

  /// Returns whether `costs` has a negative element, or a positive element for `Sense::max`.
  bool has_negative_cost(VectorView costs) const;
  /// Returns whether `solve` is fast only while `has_negative_cost` is false. A learner then bounds its predicted and
  /// sampled costs at zero, until a label has a negative cost. The solutions must be binary, without auxiliary values.
  virtual bool is_hard_for_negative_costs() const { return false; }
  /// Like `solve`, but over a superset of the solutions that is fast for costs of any sign, and has the same optimal
  /// objective value while `has_negative_cost` is false.
  virtual void solve_relaxation(VectorView costs, Vector& solution) const { solve(costs, solution); }

 protected:
  /// Writes an exact minimizer (w, v) of costs · w + get_sign() * get_auxiliary_coefficients() · v to `solution`, which
  /// is zero-initialized. `costs` is finite and may have any sign. The result must depend only on `costs`, including
  /// the choice among ties, and the function must be thread-safe.
  virtual void minimise(VectorView costs, std::span<double> solution) const = 0;
  /// Writes the result of `minimise` for each row of `costs` to `solutions`, which is zero-initialized. Override this
  /// function if a batch can be solved faster than its rows individually.
  virtual void minimise_rows(const Matrix& costs, Matrix& solutions) const;

 private:
  Form form_;
  Sense sense_;
  std::optional<std::size_t> label_column_count_;
};

/// A shared pointer to an immutable problem.
using ProblemPointer = std::shared_ptr<const Problem>;

/// Returns the name of the loss of `problem`: "error rate", "squared error" or "regret".
std::string_view get_loss_name(const Problem& problem);

/// Returns costs · w*(predicted_costs) − costs · w*(costs), where w* is the optimal solution, negated for `Sense::max`.
/// For regression and classification, returns the loss of the decision for `predicted_costs`.
double compute_regret(const Problem& problem, VectorView predicted_costs, VectorView costs);

/// Returns the SPO+ loss, a convex upper bound on the regret, and writes a subgradient with respect to
/// `predicted_costs` to `subgradient`. Throws InputError for regression, which has no linear objective. If `costs`
/// has no negative cost, the loss is that of the problem of `Problem::solve_relaxation`.
double compute_spo_plus_loss(const Problem& problem, VectorView predicted_costs, VectorView costs,
                             std::span<double> subgradient);

/// Returns the regret of each row.
Vector compute_regret(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs);
/// Returns the regret of each row. `optimal_solutions` must equal `problem.solve(costs)`, and saves one solve per row.
Vector compute_regret(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                      const Matrix& optimal_solutions);

/// Returns the SPO+ loss of each row, and writes `subgradients`, which is resized to the shape of `costs`.
Vector compute_spo_plus_loss(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                             Matrix& subgradients);
/// Returns the SPO+ loss of each row, and writes `subgradients`. `optimal_solutions` must equal `problem.solve(costs)`,
/// and saves one solve per row.
Vector compute_spo_plus_loss(const Problem& problem, const Matrix& predicted_costs, const Matrix& costs,
                             const Matrix& optimal_solutions, Matrix& subgradients);

/// Factory functions for the built-in problems. A `time_limit` is in seconds, and a solve that exceeds it throws
/// TimeLimitError.
namespace problems {

/// Creates a regression problem over any number of label columns.
ProblemPointer regression();
/// Creates a classification problem over any number of classes.
ProblemPointer classification();
/// Creates a top-k problem that selects `count` label columns. Ties are broken by the lowest column index.
ProblemPointer choose(std::size_t count = 1, Sense sense = Sense::min);

/// The set of points w with (w − centre)ᵀ shape⁻¹ (w − centre) <= radius².
struct Ellipsoid {
  double radius = 1;  ///< Must be finite and positive.
  Vector centre{};    ///< An empty vector denotes the origin.
  Matrix shape{};     ///< Must be symmetric and positive definite. An empty matrix denotes the identity.
};

/// Creates a problem over `column_count` label columns whose feasible set is `ellipsoid`. If all costs are zero, the
/// solution is `ellipsoid.centre`.
ProblemPointer ball(std::size_t column_count, Ellipsoid ellipsoid = {}, Sense sense = Sense::min);

/// Creates a Markowitz portfolio problem: weights w >= 0 that sum to 1, with wᵀ covariance w <= max_variance up to a
/// tolerance of 1e-11 times the largest variance. Throws InputError unless `covariance` is symmetric and positive
/// semidefinite and `max_variance` is feasible.
ProblemPointer portfolio(std::size_t asset_count, const Matrix& covariance, double max_variance,
                         Sense sense = Sense::max, double time_limit = default_time_limit);

/// A directed edge between two named nodes.
struct Edge {
  std::string tail;    ///< The name of the start node.
  std::string head;    ///< The name of the end node.
  std::string name{};  ///< In a task, the edge's label column. If empty, the edges are in the order of those columns.
};

/// Creates a problem whose solutions are the simple paths from `source` to `sink`. Label column j is the cost of
/// `edges[j]`. Throws InputError if no path exists.
ProblemPointer shortest_path(const std::vector<Edge>& edges, const std::string& source, const std::string& sink,
                             Sense sense = Sense::min, double time_limit = default_time_limit);

/// The dimensions of a grid graph. Edges are ordered by row: the rightward edges of a row, then its downward edges.
struct Grid {
  std::size_t row_count = 0;     ///< The number of rows of nodes.
  std::size_t column_count = 0;  ///< The number of columns of nodes.
};

/// Creates a problem whose solutions are the paths from the top-left node of `grid` to its bottom-right node.
ProblemPointer shortest_path(Grid grid, Sense sense = Sense::min);

/// Creates a multidimensional 0-1 knapsack problem. `weights` has a row for each element of `capacities` and a column
/// for each label column.
ProblemPointer knapsack(Matrix weights, Vector capacities, Sense sense = Sense::max,
                        double time_limit = default_time_limit);

/// Creates a linear assignment problem, whose solutions match min(row_count, column_count) pairs of a row and a column.
/// The label columns are the pair costs in row-major order.
ProblemPointer assignment(std::size_t row_count, std::size_t column_count, Sense sense = Sense::min,
                          double time_limit = default_time_limit);

/// A function that writes the optimal solution for `costs`, in the problem's `Sense`, to the zero-initialized
/// `solution`. The function must accept costs of any sign, depend only on `costs`, and be thread-safe.
using Solver = std::function<void(VectorView costs, std::span<double> solution)>;

/// Creates a problem over `column_count` label columns that calls `solver` to compute solutions.
ProblemPointer callback(std::size_t column_count, Solver solver, Sense sense = Sense::min);

/// A linear or mixed-integer program in LP or MPS format.
struct ProgramFile {
  std::string name;  ///< The file name, whose extension (.lp or .mps, before any .gz) determines the format.
  std::string text;  ///< The uncompressed file contents.
};

/// Returns the variable names of `file` in order of first appearance. Throws InputError if `file` cannot be parsed.
std::vector<std::string> read_variable_names(const ProgramFile& file);

/// Creates a problem from a linear or mixed-integer program. Each label column replaces the objective coefficient of
/// the variable with the same name; the auxiliary variables keep their coefficients from `file`. `sense` defaults to
/// the sense in `file`. Throws InputError if the program is infeasible, or unbounded for some costs.
ProblemPointer linear_program(const ProgramFile& file, const std::vector<std::string>& label_columns,
                              std::optional<Sense> sense = {}, double time_limit = default_time_limit);

}  // namespace problems
}  // namespace askwhen
