#include "rule/baseline_rules.h"

namespace askwhen {

RuleDescriptor describe_always_rule() {
  return {.name = "always",
          .help = "every item",
          .create = [](const MethodContext&, Model&) { return std::make_unique<AlwaysRule>(); },
          .guarantee = GuaranteeKind::any,
          .sets_query_rate = [](const RuleSettings&) { return true; }};
}

RuleDescriptor describe_random_rule() {
  return {.name = "random", .help = "uniform sampling", .create = [](const MethodContext&, Model&) {
            return std::make_unique<RandomRule>();
          }};
}

}  // namespace askwhen
