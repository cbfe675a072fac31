#include "askwhen/error.h"
#include "base/option_name.h"
#include "bindings.h"

NB_MODULE(_core, module) {
  using namespace askwhen::python;
  // Learners that are still alive at exit are not leaks.
  nb::set_leak_warnings(false);
  module.attr("version") = ASKWHEN_VERSION;
  const nb::exception<askwhen::InputError> input_error(module, "InputError", PyExc_ValueError);
  input_error.attr("__doc__") = "Invalid input. The message names the cause.";
  askwhen::set_option_style(askwhen::OptionStyle::keyword);
  bind_problem(module);
  bind_items(module);
  bind_learner(module);
  bind_study(module);
  bind_pool_partitions(module);
}
