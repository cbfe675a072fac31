#pragma once

#include "askwhen/model.h"
#include "askwhen/rule.h"

namespace askwhen {

/// Makes a model available by name to Settings, task files and states, for the rest of the process. A state that names
/// the model opens only after it is registered. Throws InputError if the name is already registered, or if an option
/// has the name of another option with a different type or range. Thread-safe.
void register_model(ModelDescriptor descriptor);

/// Registers a rule by name, with the same lifetime, errors and thread safety as `register_model`.
void register_rule(RuleDescriptor descriptor);

}  // namespace askwhen
