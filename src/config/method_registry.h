#pragma once

#include <string_view>
#include <vector>

#include "askwhen/registry.h"

namespace askwhen {

/// Return the built-in descriptors, followed by the registered descriptors. The pointers stay valid for the life of the
/// process.
std::vector<const ModelDescriptor*> list_models();
std::vector<const RuleDescriptor*> list_rules();

/// Throws InputError for an unknown name.
const ModelDescriptor& get_model_descriptor(std::string_view name);
const RuleDescriptor& get_rule_descriptor(std::string_view name);

}  // namespace askwhen
