#include "base/class_counter.h"

#include <utility>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {

void throw_class_limit_error(const std::string& class_name) {
  throw InputError(
      std::format("'{}' exceeds the limit of {} classes; check the label column", class_name, max_class_count));
}

void ClassCounter::add_label(const Label& label) {
  const auto* class_name = std::get_if<std::string>(&label);
  if (class_name == nullptr || class_name->empty() || !classes_.insert(*class_name).second) return;
  if (classes_.size() + unindexed_classes_.size() <= max_class_count) return;
  classes_.insert_range(std::exchange(unindexed_classes_, {}));
  if (classes_.size() > max_class_count) throw_class_limit_error(*class_name);
}

}  // namespace askwhen
