#pragma once

#include <cstdint>

#include "store/database.h"

namespace askwhen {

/// The value of `PRAGMA user_version` in a state that this version writes.
constexpr std::int64_t current_format = 2;

/// Creates the tables of the current format in an empty database.
void create_tables(Database& database);

/// Returns the state's format. Throws InputError if the database is not a state, or if the format is newer.
std::int64_t read_format(Database& database);

/// Applies each migration from the state's format to the current one. Call it inside a transaction.
void migrate_to_current_format(Database& database);

}  // namespace askwhen
