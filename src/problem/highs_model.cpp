#include "problem/highs_model.h"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "problem/cost_scaling.h"
#include "problem/solve_timer.h"

namespace askwhen {
namespace {

/// For a continuous program with at most this many variables, presolve takes longer than the solve.
constexpr std::size_t max_variables_without_presolve = 1000;
// The defaults of HiGHS.
constexpr double standard_primal_tolerance = 1e-7;
constexpr double standard_mip_tolerance = 1e-6;
/// Below the tolerance of `MixedIntegerProgram::find_violated_constraint`.
constexpr double tight_feasibility_tolerance = 1e-9;
/// HiGHS stops this many seconds after the SolveTimer expires, in the phases that call no callback.
constexpr double highs_time_limit_margin = 0.01;

/// An exception must not propagate through HiGHS, so it is stored in `exception`, a `std::exception_ptr`.
void poll_solve_deadline(int /*callback_type*/, const char* /*message*/, const HighsCallbackDataOut* /*output*/,
                         HighsCallbackDataIn* input, void* exception) {
  auto& stored_exception = *static_cast<std::exception_ptr*>(exception);
  try {
    if (!stored_exception) SolveTimer::check_deadline();
  } catch (...) {
    stored_exception = std::current_exception();
  }
  input->user_interrupt = stored_exception ? 1 : 0;
}

/// Returns the model status.
HighsInt run_interruptibly(void* highs) {
  std::exception_ptr exception;
  Highs_zeroAllClocks(highs);
  Highs_setDoubleOptionValue(highs, "time_limit", SolveTimer::check_deadline() + highs_time_limit_margin);
  Highs_setCallback(highs, poll_solve_deadline, &exception);
  for (const HighsInt type : {kHighsCallbackSimplexInterrupt, kHighsCallbackIpmInterrupt, kHighsCallbackMipInterrupt}) {
    Highs_startCallback(highs, type);
  }
  Highs_run(highs);
  if (exception) std::rethrow_exception(exception);
  const HighsInt status = Highs_getModelStatus(highs);
  if (status == kHighsModelStatusTimeLimit) SolveTimer::check_deadline();
  return status;
}

}  // namespace

HighsModel::HighsModel(const MixedIntegerProgram& program)
    : program_name_(program.name),
      row_lower_bounds_(program.constraint_lower_bounds),
      row_upper_bounds_(program.constraint_upper_bounds) {
  for (const MixedIntegerProgram::Variable& variable : program.variables) {
    variable_types_.push_back(variable.is_integer ? kHighsVarTypeInteger : kHighsVarTypeContinuous);
    column_starts_.push_back(static_cast<HighsInt>(row_indices_.size()));
    for (const MixedIntegerProgram::Entry& entry : variable.entries) {
      row_indices_.push_back(static_cast<HighsInt>(entry.constraint_index));
      coefficients_.push_back(entry.coefficient);
    }
  }
}

HighsModel::Handle HighsModel::acquire_instance() const {
  {
    const std::scoped_lock lock(pool_mutex_);
    if (!instance_pool_.empty()) {
      Handle highs = std::move(instance_pool_.back());
      instance_pool_.pop_back();
      return highs;
    }
  }
  Handle highs(Highs_create(), Highs_destroy);
  Highs_setBoolOptionValue(highs.get(), "output_flag", 0);
  Highs_setIntOptionValue(highs.get(), "threads", 1);
  Highs_setDoubleOptionValue(highs.get(), "mip_rel_gap", 0);
  Highs_setDoubleOptionValue(highs.get(), "mip_abs_gap", 0);
  // On small programs, the feasibility jump heuristic takes several times as long as the solve.
  Highs_setBoolOptionValue(highs.get(), "mip_heuristic_run_feasibility_jump", 0);
  if (variable_types_.size() <= max_variables_without_presolve &&
      !std::ranges::contains(variable_types_, kHighsVarTypeInteger)) {
    Highs_setStringOptionValue(highs.get(), "presolve", "off");
  }
  return highs;
}

SolveStatus HighsModel::minimize_cost(const Vector& costs, const Box& box, Tolerance tolerance,
                                      Vector& solution) const {
  Handle highs = acquire_instance();
  const bool is_tight = tolerance == Tolerance::tight;
  Highs_setDoubleOptionValue(highs.get(), "primal_feasibility_tolerance",
                             is_tight ? tight_feasibility_tolerance : standard_primal_tolerance);
  Highs_setDoubleOptionValue(highs.get(), "mip_feasibility_tolerance",
                             is_tight ? tight_feasibility_tolerance : standard_mip_tolerance);
  // Highs_passMip discards the basis, the scaling and the incumbent of the previous solve.
  const HighsInt load_status = Highs_passMip(
      highs.get(), static_cast<HighsInt>(variable_types_.size()), static_cast<HighsInt>(row_lower_bounds_.size()),
      static_cast<HighsInt>(row_indices_.size()), kHighsMatrixFormatColwise, kHighsObjSenseMinimize, 0, costs.data(),
      box.lower_bounds.data(), box.upper_bounds.data(), row_lower_bounds_.data(), row_upper_bounds_.data(),
      column_starts_.data(), row_indices_.data(), coefficients_.data(), variable_types_.data());
  if (load_status == kHighsStatusError) {
    throw InputError(
        std::format("{}: a bound or coefficient is out of the solver's range; rescale the program", program_name_));
  }
  const HighsInt status = run_interruptibly(highs.get());
  solution.resize(variable_types_.size());
  if (status == kHighsModelStatusOptimal) Highs_getSolution(highs.get(), solution.data(), nullptr, nullptr, nullptr);
  {
    const std::scoped_lock lock(pool_mutex_);
    instance_pool_.push_back(std::move(highs));
  }
  if (status == kHighsModelStatusOptimal) return SolveStatus::optimal;
  if (status == kHighsModelStatusInfeasible) return SolveStatus::infeasible;
  if (status == kHighsModelStatusUnbounded || status == kHighsModelStatusUnboundedOrInfeasible) {
    return compute_infinity_norm(costs) > 0 ? SolveStatus::unbounded : SolveStatus::infeasible;
  }
  throw std::runtime_error(std::format("{}: HiGHS terminated without a solution (model status {}); rescale the program",
                                       program_name_, status));
}

}  // namespace askwhen
