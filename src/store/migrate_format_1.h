#pragma once

#include "store/database.h"

namespace askwhen {

/// Converts format 1 to format 2. Format 1 stored the entire learner as archived fields in one table. The facts and
/// the accounts are converted, and the cache is discarded. Throws InputError if a field is missing or corrupt.
void migrate_format_1(Database& database);

}  // namespace askwhen
