#include "askwhen/treatment.h"
#include "compare.h"
#include "input.h"

namespace askwhen::cli {

void execute_demo(const Arguments& arguments) {
  constexpr std::size_t patient_count = 200;
  constexpr std::size_t label_budget = 20;
  constexpr std::size_t test_patient_count = 1000;
  constexpr unsigned default_trial_count = 30;
  Arguments demo_arguments = arguments;
  demo_arguments.report_path = arguments.report_path.value_or("askwhen-demo.html");
  if (arguments.rule_names.empty()) demo_arguments.rule_names = {"value", "iwal"};
  CompareOptions options = parse_compare_options(demo_arguments, load_task(arguments).settings);
  options.budget = LabelCount{label_budget};
  options.baseline_budget_factor = patient_count / label_budget;
  options.trial_count = arguments.trial_count.value_or(default_trial_count);
  run_comparison(demo_arguments, make_treatment_study(patient_count, test_patient_count), options,
                 make_treatment_report);
}

}  // namespace askwhen::cli
