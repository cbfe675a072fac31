#include "rule/margin.h"

#include "askwhen/error.h"
#include "rule/rule_options.h"

namespace askwhen {

RuleDescriptor describe_margin_rule() {
  const auto create_rule = [](const MethodContext& context, Model& /*model*/) {
    if (!context.problem->has_vertices()) {
      throw InputError(
          "the margin rule requires a problem whose solutions can tie, and this problem has no ties; choose another "
          "rule");
    }
    return std::make_unique<MarginRule>(context.problem, context.settings.rule.floor, context.settings.seed);
  };
  return {.name = "margin", .help = "nearest to a tie", .options = {define_floor_option()}, .create = create_rule};
}

}  // namespace askwhen
