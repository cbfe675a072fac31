#include "learner/decision_value.h"

#include "base/format.h"

namespace askwhen {

DecisionValue make_decision_value(const Learner& learner, VectorView solution) {
  if (solution.empty()) return std::monostate();
  if (learner.get_problem().is_regression()) return make_regression_value(solution);
  return format_decision(learner, solution);
}

DecisionValue make_regression_value(VectorView solution) {
  if (solution.size() == 1) return solution[0];
  return solution;
}

std::string format_decision(const Learner& learner, VectorView solution) {
  if (learner.is_classification()) return std::string(learner.get_class_name(solution).value_or(""));
  const bool is_regression = learner.get_problem().is_regression();
  const auto& label_columns = learner.get_schema().labels;
  std::string text;
  for (std::size_t k = 0; k < label_columns.size(); ++k) {
    if (!is_regression && solution[k] == 0) continue;
    if (!text.empty()) text += ';';
    if (!is_regression) {
      text += label_columns[k];
      if (solution[k] == 1) continue;
      text += '=';
    }
    // Adding zero converts −0 to 0.
    append_number(text, solution[k] + 0.0);
  }
  return text;
}

Vector solve_for_label(const Learner& learner, const Label& label) {
  Vector solution;
  if (const auto* costs = std::get_if<Vector>(&label)) {
    learner.get_problem().solve(*costs, solution);
    return solution;
  }
  const auto class_name = std::get<std::string>(learner.resolve_label(label));
  for (const std::string& name : learner.get_classes()) solution.push_back(name == class_name ? 1 : 0);
  return solution;
}

}  // namespace askwhen
