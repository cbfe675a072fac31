#pragma once

#include <string_view>

#include "askwhen/task.h"

namespace askwhen {

/// Returns the settings of `task` with every option that is set in `changes`, and with the defaults applied.
///
/// A new kind of goal replaces the stored one, except that a count budget caps a price or a guarantee. A stored model
/// or rule that `changes` does not name is kept if it is compatible, and otherwise becomes the default.
/// Throws InputError if no combination is valid, or if `changes` alters the columns, the problem or the seed.
Settings apply_settings_update(const Task& task, const Task& changes, const Schema& schema,
                               const ProblemPointer& problem);

/// Whether every option whose key starts with `key_prefix` has the same value in both settings.
bool has_equal_options(const Settings& left, const Settings& right, std::string_view key_prefix);

}  // namespace askwhen
