#include "askwhen/settings.h"

namespace askwhen {

std::vector<std::string> OptionValues::list_names() const {
  std::vector<std::string> names;
  for (const auto& [name, field] : values_) {
    if (std::visit([](const auto& value) { return value.has_value(); }, field)) names.push_back(name);
  }
  return names;
}

}  // namespace askwhen
