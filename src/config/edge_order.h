#pragma once

#include <string>
#include <vector>

#include "askwhen/problem.h"

namespace askwhen {

/// Returns `edges` in the order of `label_columns`. Named edges are matched by name, and a mismatch throws InputError.
/// Unnamed edges are reordered only if each label column ends with the tail and the head of a different edge, as
/// "cost_depot_port" does.
std::vector<problems::Edge> order_edges(const std::vector<problems::Edge>& edges,
                                        const std::vector<std::string>& label_columns);

}  // namespace askwhen
