#include "features/context_map.h"

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {

void throw_context_limit_error(const std::string& name, std::size_t max_count) {
  throw InputError(
      std::format("the context '{}' exceeds the limit of {} contexts; choose a context column with fewer values{}",
                  name, max_count, max_count < max_context_count ? ", or fewer features" : ""));
}

}  // namespace askwhen
