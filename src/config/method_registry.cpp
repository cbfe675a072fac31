#include "config/method_registry.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <ranges>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "config/options.h"

namespace askwhen {

#define ASKWHEN_MODEL(describe) ModelDescriptor describe();
#define ASKWHEN_RULE(describe) RuleDescriptor describe();
#include "config/builtin_methods.def"
#undef ASKWHEN_MODEL
#undef ASKWHEN_RULE

namespace {

struct MethodRegistry {
  MethodRegistry() {
#define ASKWHEN_MODEL(describe) models.push_back(describe());
#define ASKWHEN_RULE(describe) rules.push_back(describe());
#include "config/builtin_methods.def"
#undef ASKWHEN_MODEL
#undef ASKWHEN_RULE
  }

  /// The mutex is recursive, because registration validates options against the registry.
  std::recursive_mutex mutex;
  // std::deque keeps pointers to its elements valid when a descriptor is appended.
  std::deque<ModelDescriptor> models;
  std::deque<RuleDescriptor> rules;
};

MethodRegistry& get_registry() {
  static MethodRegistry registry;
  return registry;
}

template <class Descriptor>
std::vector<const Descriptor*> list_descriptors(const std::deque<Descriptor>& descriptors) {
  const std::scoped_lock lock(get_registry().mutex);
  std::vector<const Descriptor*> pointers;
  for (const Descriptor& descriptor : descriptors) pointers.push_back(&descriptor);
  return pointers;
}

template <class Descriptor>
const Descriptor& get_descriptor(const std::deque<Descriptor>& descriptors, std::string_view table,
                                 std::string_view name) {
  const std::scoped_lock lock(get_registry().mutex);
  const auto position = std::ranges::find(descriptors, name, &Descriptor::name);
  if (position != descriptors.end()) return *position;
  throw InputError(std::format("there is no {} '{}'; choose from {}", table, name,
                               join(descriptors | std::views::transform(&Descriptor::name), ", ")));
}

template <class Descriptor>
void add_descriptor(std::deque<Descriptor>& descriptors, std::string_view table, Descriptor descriptor,
                    bool has_factory) {
  const std::scoped_lock lock(get_registry().mutex);
  if (descriptor.name.empty() || !has_factory) {
    throw InputError(std::format("a {} descriptor requires a name and a factory", table));
  }
  if (std::ranges::contains(descriptors, descriptor.name, &Descriptor::name)) {
    throw InputError(std::format("the {} '{}' is already registered", table, descriptor.name));
  }
  for (const auto& option : descriptor.options) validate_new_option(option);
  descriptors.push_back(std::move(descriptor));
}

}  // namespace

void register_model(ModelDescriptor descriptor) {
  const bool has_factory = descriptor.create != nullptr;
  add_descriptor(get_registry().models, "model", std::move(descriptor), has_factory);
}

void register_rule(RuleDescriptor descriptor) {
  const bool has_factory = descriptor.create != nullptr || descriptor.create_with_model != nullptr;
  add_descriptor(get_registry().rules, "rule", std::move(descriptor), has_factory);
}

std::vector<const ModelDescriptor*> list_models() { return list_descriptors(get_registry().models); }

std::vector<const RuleDescriptor*> list_rules() { return list_descriptors(get_registry().rules); }

const ModelDescriptor& get_model_descriptor(std::string_view name) {
  return get_descriptor(get_registry().models, "model", name);
}

const RuleDescriptor& get_rule_descriptor(std::string_view name) {
  return get_descriptor(get_registry().rules, "rule", name);
}

}  // namespace askwhen
