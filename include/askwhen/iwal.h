#pragma once

#include <functional>
#include <memory>

#include "askwhen/rule.h"
#include "askwhen/settings.h"

/// The two variants of IWAL-PU that depend only on the features. A caller can supply the feature distribution:
///
///     auto components = make_parts(schema, problem, settings);
///     components.rule = rules::iwal_direction(schema, settings.rule, second_moments);
///
/// If RuleSettings::slack is set, the query probability is min(1, slack · score). Otherwise the goal sets the scale.
namespace askwhen::rules {

/// Creates a rule that scores an item by √‖(1, x)‖ in the Ξ⁻¹ norm, where Ξ = E[(1, x)(1, x)ᵀ] is estimated from the
/// observed items.
std::unique_ptr<Rule> iwal_direction(const Schema& schema, const RuleSettings& settings);
/// Creates the direction rule with Ξ = `second_moments`, which covers the intercept and the number and date columns. A
/// missing value is replaced by its column's mean. Throws InputError unless `second_moments` has that size and is
/// positive definite.
std::unique_ptr<Rule> iwal_direction(const Schema& schema, const RuleSettings& settings, const Matrix& second_moments);

/// Creates a rule that scores an item by √(1/μ(x)), where the feature density μ is estimated from the observed items.
std::unique_ptr<Rule> iwal_density(const Schema& schema, const RuleSettings& settings);
/// Creates the density rule with μ = `density`.
std::unique_ptr<Rule> iwal_density(const RuleSettings& settings, std::function<double(const Item&)> density);

}  // namespace askwhen::rules
